"""What the build and its workers exchange: jobs, step results, outputs and access events."""
