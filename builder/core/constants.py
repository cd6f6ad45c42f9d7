"""File and directory names that have a meaning in a site."""

SETTINGS_FILE = "pyproject.toml"
METADATA_FILE = "_metadata.yml"
MANIFEST_FILE = ".builder-files"
"""In an output directory: the list of files that builder wrote there."""

CONTENT_DIRECTORY = "content"
TEMPLATES_DIRECTORY = "templates"
STATIC_DIRECTORY = "static"
OUTPUT_DIRECTORY = "site"
CACHE_DIRECTORY = ".builder-cache"

MARKDOWN_SUFFIXES = (".md", ".qmd")
NOTEBOOK_SUFFIX = ".ipynb"
PAGE_SUFFIXES = (*MARKDOWN_SUFFIXES, NOTEBOOK_SUFFIX)
FROZEN_SUFFIX = ".frozen.json"
