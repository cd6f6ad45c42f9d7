"""Observation of what a post accesses: system calls on Linux, and Python-level hooks everywhere."""
