"""matplotlib figures as SVG outputs. This package is imported only once matplotlib is."""
