"""Runs the stages in order, and owns what they share: the cache, the workers and the reporter."""
