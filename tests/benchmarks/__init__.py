"""Times builder beside its peers. Run `python -m tests.benchmarks --help`."""
