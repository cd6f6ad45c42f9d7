"""Turns files into posts: discovery, readers, front matter, Markdown syntax and the merging of translations."""
