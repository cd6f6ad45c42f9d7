"""Turns execution units into results: the worker pool, staleness, frozen results and the report of changes."""
