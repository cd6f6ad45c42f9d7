"""The write stage: brings the output directory up to date, changing only files that builder wrote.

New files are first written to a staging directory and then moved, so a failure leaves the site as it was.
"""

import filecmp
import json
import os
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import batched, chain
from pathlib import Path
from typing import NamedTuple

from builder.blog.model import OutputFile
from builder.core import constants
from builder.core.diagnostics import BuildError, Diagnostic, Location
from builder.core.files import get_stat_signature, try_stat, write_atomically
from builder.core.parallel import parallel_map_closure
from builder.inputs import kinds
from builder.inputs.snapshot import InputSnapshot
from builder.storage.memo import MemoCache

_STAGING_NAME = ".builder-staging"
_IGNORED_ENTRIES = (".git", ".DS_Store", ".nojekyll", "CNAME", _STAGING_NAME)
_SOURCE_DIRECTORIES = (
    constants.CONTENT_DIRECTORY,
    constants.TEMPLATES_DIRECTORY,
    constants.STATIC_DIRECTORY,
    constants.CACHE_DIRECTORY,
    ".git",
)
_QUICK_FILES_PER_BATCH = 40
_OUTPUT_HINT = "Choose a new or empty directory with --out."


class WriteSummary(NamedTuple):
    written_count: int
    removed_count: int


def validate_output_directory(root: Path, output_directory: Path) -> set[str]:
    """Return the paths that builder wrote in `output_directory`. Raise `BuildError` if it must not write there."""
    name = _get_display_name(output_directory, root)
    for source in ((root / directory).resolve() for directory in _SOURCE_DIRECTORIES):
        if source.is_relative_to(output_directory) or output_directory.is_relative_to(source):
            raise BuildError("the output directory overlaps the site's sources", _OUTPUT_HINT, path=name)
    if not output_directory.exists():
        return set()
    if not output_directory.is_dir():
        raise BuildError("this is a file, not a directory", _OUTPUT_HINT, path=name)
    manifest = output_directory / constants.MANIFEST_FILE
    if not manifest.exists():
        if any(not entry.startswith(_IGNORED_ENTRIES) for entry in os.listdir(output_directory)):
            raise BuildError("this directory has files that builder did not write", _OUTPUT_HINT, path=name)
        return set()
    try:
        return set(filter(_is_inside_directory, json.loads(manifest.read_bytes())))
    except ValueError, TypeError, AttributeError:
        message = "this list of the files that builder wrote is corrupt"
        raise BuildError(message, f"Delete {name} and build again.", path=f"{name}/{constants.MANIFEST_FILE}") from None


def _is_inside_directory(path: str) -> bool:
    return {"", ".."}.isdisjoint(path.replace("\\", "/").split("/")) and not os.path.splitdrive(path)[0]


def _get_display_name(path: Path, root: Path) -> str:
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def write_site(
    files: dict[str, OutputFile],
    output_directory: Path,
    cache_directory: Path,
    snapshot: InputSnapshot,
    signatures: MemoCache[str],
    worker_count: int,
) -> WriteSummary:
    """`signatures` has, for a path and the key of its content, the stat signature of the file with that content."""
    managed_paths = validate_output_directory(snapshot.root, output_directory)
    is_new = not output_directory.exists()
    output_directory.mkdir(parents=True, exist_ok=True)
    # Staged files stay out of the output where possible, so that an upload after a kill cannot include them.
    is_same_device = cache_directory.stat().st_dev == output_directory.stat().st_dev
    staging_directory = (cache_directory if is_same_device else output_directory) / _STAGING_NAME
    for directory in (cache_directory, output_directory):
        shutil.rmtree(directory / _STAGING_NAME, ignore_errors=True)
    try:
        staging_directory.mkdir()
        _write_manifest(output_directory, managed_paths, staging_directory)
        keys = {path: f"{path} {file.get_key()}" for path, file in files.items()}
        outdated_paths = [
            path
            for path, key in keys.items()
            if signatures.get(key) != get_stat_signature(try_stat(f"{output_directory}/{path}", follow_symlinks=False))
        ]
        staged_files = _stage_files(files, outdated_paths, output_directory, staging_directory, worker_count)
        removed_paths = managed_paths - keys.keys()
        _check_unmanaged_conflicts(
            keys.keys() - managed_paths,
            staged_files.keys() | removed_paths,
            managed_paths,
            output_directory,
            snapshot.root,
        )
        # Listed before they exist, so that the next build can remove whatever a killed one leaves.
        _write_manifest(output_directory, managed_paths | keys.keys(), staging_directory)
    except BaseException:
        shutil.rmtree(staging_directory, ignore_errors=True)
        if is_new:
            shutil.rmtree(output_directory, ignore_errors=True)
        raise

    for path in removed_paths:
        _remove_file(output_directory, path)
    for directory_name in {os.path.dirname(path) for path in staged_files}:
        os.makedirs(f"{output_directory}/{directory_name}", exist_ok=True)
    for path in sorted(staged_files, key=lambda path: path.endswith(".html")):
        os.replace(staged_files[path], f"{output_directory}/{path}")
    _write_manifest(output_directory, keys, staging_directory)
    staging_directory.rmdir()

    for path, key in keys.items():
        signatures.put(key, snapshot.get_state(kinds.STAT_SIGNATURE, f"{output_directory}/{path}"))
    snapshot.get_state(kinds.STAT_SIGNATURE, f"{output_directory}/{constants.MANIFEST_FILE}")
    return WriteSummary(len(staged_files), len(removed_paths))


def _stage_files(
    files: dict[str, OutputFile], paths: list[str], output_directory: Path, staging_directory: Path, worker_count: int
) -> dict[str, str]:
    """Return the staged file for each of `paths` whose content has to change."""
    temp_paths = {path: f"{staging_directory}/{index}" for index, path in enumerate(paths)}

    def stage_batch(batch: Sequence[str]) -> list[str]:
        return [path for path in batch if _stage_file(files[path], f"{output_directory}/{path}", temp_paths[path])]

    groups = defaultdict(list)
    for path in paths:
        groups[files[path].slow_group].append(path)
    quick_batches = list(batched(groups.pop("", ()), _QUICK_FILES_PER_BATCH, strict=False))
    batches = [*groups.values(), *quick_batches]
    staged_paths = chain.from_iterable(parallel_map_closure(stage_batch, batches, worker_count))
    return {path: temp_paths[path] for path in staged_paths}


def _stage_file(file: OutputFile, target: str, temp_path: str) -> bool:
    """Write the file to `temp_path` and return True, unless `target` already has the same bytes."""
    is_comparable = os.path.isfile(target) and not os.path.islink(target)
    if isinstance(file.content, str):
        filecmp.clear_cache()
        if is_comparable and filecmp.cmp(file.content, target, shallow=False):
            return False
        shutil.copyfile(file.content, temp_path)
        return True
    data = file.content()
    if is_comparable and Path(target).read_bytes() == data:
        return False
    with open(temp_path, "wb") as stream:
        stream.write(data)
    return True


def _check_unmanaged_conflicts(
    new_paths: Iterable[str], changed_paths: Iterable[str], managed_paths: set[str], output_directory: Path, root: Path
) -> None:
    """Raise `BuildError` if writing would replace, or go through, anything that builder did not write."""
    folded_paths = {path.casefold() for path in managed_paths}  # A renamed post's old file, where case does not count.

    def is_real_directory(path: str) -> bool:
        return os.path.isdir(f"{output_directory}/{path}") and not os.path.islink(f"{output_directory}/{path}")

    def is_unmanaged(path: str) -> bool:
        if not os.path.lexists(f"{output_directory}/{path}"):
            return False
        if is_real_directory(path):
            return any(is_unmanaged(f"{path}/{entry}") for entry in os.listdir(f"{output_directory}/{path}"))
        return path.casefold() not in folded_paths

    parents = {path[:end] for path in changed_paths for end, character in enumerate(path) if character == "/"}
    conflicts = [path for path in new_paths if is_unmanaged(path)]
    conflicts += [path for path in parents if not is_real_directory(path) and is_unmanaged(path)]
    if conflicts:
        message = f"this output path already exists, and is not listed in {constants.MANIFEST_FILE}"
        hint = f"Move it away, or into {constants.STATIC_DIRECTORY}/."
        raise BuildError.from_diagnostics(
            Diagnostic(Location(_get_display_name(output_directory / path, root)), message, hint) for path in conflicts
        )


def _remove_file(output_directory: Path, path: str) -> None:
    with suppress(FileNotFoundError, IsADirectoryError, NotADirectoryError):
        (output_directory / path).unlink()
    with suppress(OSError):  # Stops at the first directory that is not empty.
        for directory in Path(path).parents[:-1]:
            with suppress(FileNotFoundError):
                (output_directory / directory).rmdir()


def _write_manifest(output_directory: Path, paths: Collection[str], staging_directory: Path) -> None:
    manifest = output_directory / constants.MANIFEST_FILE
    data = json.dumps(sorted(paths), indent=0).encode()
    if not manifest.exists() or manifest.read_bytes() != data:
        write_atomically(manifest, data, staging_directory)
