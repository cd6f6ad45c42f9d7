"""Citations and the list of references, from BibTeX, BibLaTeX or CSL-JSON."""
