"""Turns one version of a post and its results into HTML."""
