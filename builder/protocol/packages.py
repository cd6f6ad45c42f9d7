"""The distributions whose names differ from the module that they provide."""

_DISTRIBUTION_NAMES = {
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python",
    "dateutil": "python-dateutil",
    "dotenv": "python-dotenv",
    "fitz": "pymupdf",
    "great_tables": "great-tables",
    "mpl_toolkits": "matplotlib",
    "PIL": "pillow",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "umap": "umap-learn",
    "yaml": "pyyaml",
}


def get_distribution_name(module_name: str) -> str:
    """Return the name under which the top-level module `module_name` is usually installed."""
    return _DISTRIBUTION_NAMES.get(module_name, module_name)
