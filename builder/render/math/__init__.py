"""Converts TeX to MathML."""
