"""Results that are kept beside their post, to be committed. docs/freshness.md describes the format."""
