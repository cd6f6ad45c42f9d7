"""The processes that run a post's code, and the formatters that turn its values into outputs."""
