"""Readers that turn a file into Markdown with a source map."""
