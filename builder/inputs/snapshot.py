"""The state of every input as one build saw it. All reads of the site go through here, so all are recorded."""

import os
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

from builder.core.files import IS_FILE
from builder.core.hashing import compute_digest
from builder.inputs import installation, kinds
from builder.inputs.file_hashes import FileHashCache
from builder.inputs.kinds import CollectionKind, Dependency, DependencyKind
from builder.inputs.scan import FileStates

type DependencyKey = tuple[str, str]
"""The name of a kind, and the name of a dependency of that kind."""


class InputSnapshot:
    """Reads each dependency's state once, and records it so that a later build can check it."""

    def __init__(self, root: Path, file_hashes: FileHashCache | None = None) -> None:
        self.root = root
        self.file_hashes = file_hashes or FileHashCache({})
        self.recorded_states: dict[DependencyKey, str] = {}
        """The first state that was seen for each dependency."""
        self.is_consistent = True
        """False once a dependency was seen in two states."""
        self._states: dict[DependencyKey, str] = {}
        self._members: dict[DependencyKey, FileStates] = {}
        self._root_prefix = os.path.join(root, "")

    def get_absolute_path(self, name: str) -> str:
        """Return the path of `name`, which is absolute or relative to the site's root."""
        if os.path.isabs(name):
            return name
        return self._root_prefix + name

    def is_inside(self, name: str, *directories: str) -> bool:
        """Return whether the file `name` is in one of `directories` once symbolic links are resolved."""
        target = Path(os.path.realpath(self.get_absolute_path(name)))
        return any(target.is_relative_to(os.path.realpath(self.root / directory)) for directory in directories)

    def get_state(self, kind: DependencyKind, name: str) -> str:
        """Return the state of a dependency, and record it."""
        if (kind.name, name) not in self._states:
            self.record_state(kind, name, kind.read_state(self, name))
        return self._states[kind.name, name]

    def get_dependency(self, kind: DependencyKind, name: str) -> Dependency:
        """Return a dependency with its current state, and record it."""
        return Dependency(kind.name, name, self.get_state(kind, name))

    def refresh_dependency(self, kind: DependencyKind, name: str) -> Dependency:
        """Return a dependency with its state read again, and record it."""
        self._states.pop((kind.name, name), None)
        self._members.pop((kind.name, name), None)
        return self.get_dependency(kind, name)

    def record_state(self, kind: DependencyKind, name: str, state: str) -> None:
        """Record a state that the caller has read itself."""
        self._states[kind.name, name] = state
        if self.recorded_states.setdefault((kind.name, name), state) != state:
            self.is_consistent = False

    def get_members(self, kind: CollectionKind, name: str) -> FileStates:
        """Return the members of a collection, and record its state."""
        self.get_state(kind, name)
        return self.load_members(kind, name)

    def load_members(self, kind: CollectionKind, name: str) -> FileStates:
        """Return the members of a collection without recording a dependency on it."""
        if (kind.name, name) not in self._members:
            self._members[kind.name, name] = kind.read_members(self, name)
        return self._members[kind.name, name]

    def read_file(self, name: str) -> bytes:
        """Return the content of the file `name`, and record its hash."""
        with open(self.get_absolute_path(name), "rb") as file:
            data = file.read()
        self.record_state(kinds.FILE, name, compute_digest(data))
        return data

    def is_file(self, name: str) -> bool:
        """Return whether `name` is a file, and record the answer."""
        return self.get_state(kinds.EXISTENCE, name) == IS_FILE

    def walk_files(self, directory: str) -> Iterator[str]:
        """Yield the files under `directory` in sorted order. A link to a directory is yielded, not followed."""
        for name, state in self.get_members(kinds.DIRECTORY, directory).items():
            path = f"{directory}/{name}"
            if state == IS_FILE or os.path.islink(self.get_absolute_path(path)):
                yield path
            else:
                yield from self.walk_files(path)

    @cached_property
    def package_providers(self) -> dict[str, str]:
        """For each importable package, the versions and hashes of the distributions that provide it."""
        providers: dict[str, str] = {}
        for directory in installation.get_import_path():
            is_install_directory = installation.is_installed(directory)
            if not is_install_directory and not directory.startswith(self._root_prefix):
                continue
            for entry in self.get_members(kinds.DIRECTORY, directory):
                packages = {installation.get_package_name(entry)}
                identity = "present"
                if entry.endswith(installation.METADATA_SUFFIXES):
                    record_hash, *names = self.get_state(kinds.DISTRIBUTION, f"{directory}/{entry}/RECORD").split()
                    packages.update(names)
                    identity = f"{entry} {record_hash}"
                elif not is_install_directory:
                    continue
                for package in packages:
                    providers[package] = providers.get(package, "") + identity + ";"
        return providers

    def invalidate_states(self) -> None:
        """Make the next query of each dependency read its state again."""
        self._states.clear()
        self._members.clear()

    def is_unchanged(self, should_stop: Callable[[], bool] = bool) -> bool:
        """Return whether every recorded dependency still has its recorded state.

        Return True without checking the rest once `should_stop()` is true.
        """
        current = InputSnapshot(self.root, self.file_hashes)
        for (kind_name, name), state in list(self.recorded_states.items()):
            if should_stop():
                break
            if current.get_state(kinds.KINDS[kind_name], name) != state:
                return False
        return True
