"""Queries to git. Outside a repository, or without git, each has an empty answer."""

import subprocess
from collections.abc import Sequence
from pathlib import Path


def query_git(root: Path, *arguments: str, input_text: str = "") -> str:
    """Return the standard output of a git command, or "" if it fails."""
    try:
        process = subprocess.run(
            ["git", *arguments], cwd=root, input=input_text, capture_output=True, encoding="utf-8", errors="replace"
        )
    except OSError:
        return ""
    return "" if process.returncode else process.stdout


def list_tracked_files(root: Path) -> set[str]:
    """Return the files under `root` that are in git's index."""
    return set(query_git(root, "ls-files", "-z").split("\0")) - {""}


def find_ignored_files(root: Path, paths: Sequence[str]) -> set[str]:
    """Return those of `paths` that git ignores."""
    names = "".join(f"{path}\0" for path in paths if path)
    return set(query_git(root, "check-ignore", "-z", "--stdin", input_text=names).split("\0")) - {""}
