"""The build cache: checksummed files in a disposable directory."""
