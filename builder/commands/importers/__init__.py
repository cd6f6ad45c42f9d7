"""The steps of `builder import`: choosing files, converting settings and frozen results, and finding packages."""
