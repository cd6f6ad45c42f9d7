"""The API that a post's code imports: `table`, `markdown` and `explore`."""

# Lazy, because every command imports this package and only cells need these.
lazy from builder.worker.explorers import explore
lazy from builder.worker.tables import table
lazy from builder.worker.values import markdown

__all__ = ["explore", "markdown", "table"]
