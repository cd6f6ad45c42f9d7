"""What builder adds to CommonMark, as markdown-it rules. Each feature's module has a `register` function."""
