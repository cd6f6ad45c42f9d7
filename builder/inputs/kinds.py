"""The kinds of dependency. Each knows how to read its state, describe a change, and whether it may be frozen.

A dependency is a kind and a name, such as `FILE` and "content/prices.csv". Its state is a short string. Names are
relative to the site's root where possible, so that states stay valid in another checkout.
"""

import os
import stat
import time
from typing import TYPE_CHECKING, ClassVar, NamedTuple, override

from builder.core.files import IS_DIRECTORY, IS_FILE, MISSING, is_own_stream, read_stat_signature, try_stat
from builder.core.hashing import compute_digest
from builder.inputs import environment, installation, scan
from builder.inputs.scan import FileStates

if TYPE_CHECKING:
    from builder.inputs.snapshot import InputSnapshot


class Dependency(NamedTuple):
    """A dependency with its recorded state. `kind` is a key of `KINDS`."""

    kind: str
    name: str
    state: str


class StaleReason(NamedTuple):
    """Why a result cannot be reused."""

    message: str
    path: str = ""
    """The file that changed, if the reason is a file."""


KINDS: dict[str, DependencyKind] = {}


class DependencyKind:
    """The base class. Creating an instance registers it under `name`, which stored results refer to."""

    can_freeze: ClassVar[bool] = False

    def __init__(self, name: str) -> None:
        self.name = name
        KINDS[name] = self

    def read_state(self, snapshot: InputSnapshot, name: str) -> str:
        """Return the current state of the dependency `name`."""
        raise NotImplementedError

    def is_up_to_date(self, old_state: str, new_state: str) -> bool:
        """Return whether a result computed in `old_state` is valid in `new_state`."""
        return old_state == new_state

    def describe_change(self, name: str, old_state: str, new_state: str) -> StaleReason:
        """Return the reason to report when `name` went from `old_state` to `new_state`."""
        verb = "changed"
        if old_state == MISSING:
            verb = "was added"
        elif new_state == MISSING:
            verb = "was deleted"
        path = name.removeprefix("./")
        return StaleReason(f"{path} {verb}", path)


class CollectionKind(DependencyKind):
    """A dependency on a set of members. Its state is a hash of their names and states."""

    def read_members(self, snapshot: InputSnapshot, name: str) -> FileStates:
        """Return the current state of each member."""
        raise NotImplementedError

    def get_member_path(self, name: str, member: str) -> str:
        """Return the name under which `member` of the collection `name` is reported."""
        return member

    @override
    def read_state(self, snapshot: InputSnapshot, name: str) -> str:
        return compute_digest(repr(snapshot.load_members(self, name)))


class _File(DependencyKind):
    """The content of a file."""

    can_freeze = True

    @override
    def read_state(self, snapshot: InputSnapshot, name: str) -> str:
        return snapshot.file_hashes.get_file_hash(snapshot.get_absolute_path(name))


class _CachedFile(_File):
    """A file in the user's cache directory. A library recreates it on demand, so only new content is a change."""

    can_freeze = False

    @override
    def is_up_to_date(self, old_state: str, new_state: str) -> bool:
        return old_state == new_state or MISSING in (old_state, new_state)


class _Module(_File):
    """Python source, whose line endings have no effect."""

    @override
    def read_state(self, snapshot: InputSnapshot, name: str) -> str:
        return snapshot.file_hashes.get_file_hash(snapshot.get_absolute_path(name), _hash_source)


def _hash_source(source: bytes) -> str:
    return compute_digest(source.replace(b"\r\n", b"\n"))


class _Existence(DependencyKind):
    """Whether a path is a file, a directory or missing."""

    can_freeze = True

    @override
    def read_state(self, snapshot: InputSnapshot, name: str) -> str:
        status = try_stat(snapshot.get_absolute_path(name))
        if status is None:
            return MISSING
        return IS_DIRECTORY if stat.S_ISDIR(status.st_mode) else IS_FILE


class _Symlink(DependencyKind):
    """The target of a symbolic link. A path that is not a link is `MISSING`."""

    can_freeze = True

    @override
    def read_state(self, snapshot: InputSnapshot, name: str) -> str:
        try:
            return compute_digest(os.readlink(snapshot.get_absolute_path(name)))
        except OSError, ValueError:
            return MISSING


class _ModificationTime(DependencyKind):
    """A file's modification time."""

    @override
    def read_state(self, snapshot: InputSnapshot, name: str) -> str:
        status = try_stat(snapshot.get_absolute_path(name))
        return str(status.st_mtime_ns) if status else MISSING


class _StatSignature(DependencyKind):
    """The stat signature of an output file."""

    @override
    def read_state(self, snapshot: InputSnapshot, name: str) -> str:
        return read_stat_signature(snapshot.get_absolute_path(name))


class _Distribution(DependencyKind):
    """The summary of an installed distribution's RECORD file."""

    @override
    def read_state(self, snapshot: InputSnapshot, name: str) -> str:
        return snapshot.file_hashes.get_file_hash(snapshot.get_absolute_path(name), installation.summarize_record)


class _Variable(DependencyKind):
    """An environment variable."""

    @override
    def read_state(self, snapshot: InputSnapshot, name: str) -> str:
        return environment.hash_variable(name)

    @override
    def describe_change(self, name: str, old_state: str, new_state: str) -> StaleReason:
        if name == "*":
            return StaleReason("the environment changed")
        return StaleReason(f"the variable {name} changed")


class _Date(DependencyKind):
    """The local date."""

    @override
    def read_state(self, snapshot: InputSnapshot, name: str) -> str:
        return format_local_date(time.time())

    @override
    def describe_change(self, name: str, old_state: str, new_state: str) -> StaleReason:
        return StaleReason("it reads the clock, and the date changed")


def format_local_date(timestamp: float) -> str:
    """Return the state that a `DATE` dependency has at `timestamp`."""
    return time.strftime("%Y-%m-%d", time.localtime(timestamp))


class _Deadline(DependencyKind):
    """Whether the Unix time in the dependency's name has passed."""

    PASSED = "passed"

    @override
    def read_state(self, snapshot: InputSnapshot, name: str) -> str:
        return self.PASSED if time.time() >= float(name) else "pending"


class _Directory(CollectionKind):
    """The entries of a directory."""

    can_freeze = True

    @override
    def read_members(self, snapshot: InputSnapshot, name: str) -> FileStates:
        return scan.list_directory(str(snapshot.root), name)

    @override
    def get_member_path(self, name: str, member: str) -> str:
        return f"{name}/{member}"


class _Glob(CollectionKind):
    """The content of every file that matches a pattern."""

    can_freeze = True

    @override
    def read_members(self, snapshot: InputSnapshot, name: str) -> FileStates:
        return {path: FILE.read_state(snapshot, path) for path in scan.find_matching_files(str(snapshot.root), name)}


class _SiteFiles(CollectionKind):
    """The content of every data file of the site, for code whose reads could not be traced."""

    can_freeze = True

    @override
    def read_members(self, snapshot: InputSnapshot, name: str) -> FileStates:
        paths = scan.find_data_files(str(snapshot.root))
        return {
            path: FILE.read_state(snapshot, path)
            for path in paths
            if not is_own_stream(snapshot.get_absolute_path(path))
        }


class _Imports(CollectionKind):
    """Which of some module names a directory provides. The name is "DIRECTORY|MODULE MODULE ..."."""

    @override
    def read_members(self, snapshot: InputSnapshot, name: str) -> FileStates:
        directory, _, modules = name.rpartition("|")
        entries = snapshot.load_members(DIRECTORY, directory)
        candidates = [module + suffix for module in modules.split() for suffix in ("", ".py")]
        return {candidate: entries[candidate] for candidate in candidates if candidate in entries}

    @override
    def get_member_path(self, name: str, member: str) -> str:
        return f"{name.rpartition('|')[0]}/{member}"


class _Packages(CollectionKind):
    """The installed distributions that provide some packages. The name lists the packages, separated by spaces."""

    @override
    def read_members(self, snapshot: InputSnapshot, name: str) -> FileStates:
        providers = snapshot.package_providers
        return {package: providers[package] for package in name.split() if package in providers}

    @override
    def describe_change(self, name: str, old_state: str, new_state: str) -> StaleReason:
        return StaleReason(f"the package {name} changed")


class _InheritedVariables(CollectionKind):
    """The variables that native code or a child process may read. The name is a prefix of theirs, or empty."""

    @override
    def read_members(self, snapshot: InputSnapshot, name: str) -> FileStates:
        return environment.hash_inherited_variables(name)

    @override
    def describe_change(self, name: str, old_state: str, new_state: str) -> StaleReason:
        return VARIABLE.describe_change(name, old_state, new_state)


FILE = _File("file")
CACHED_FILE = _CachedFile("cached-file")
MODULE = _Module("module")
EXISTENCE = _Existence("presence")
SYMLINK = _Symlink("symlink")
MODIFICATION_TIME = _ModificationTime("time")
STAT_SIGNATURE = _StatSignature("signature")
DISTRIBUTION = _Distribution("distribution")
VARIABLE = _Variable("variable")
DATE = _Date("date")
DEADLINE = _Deadline("deadline")
DIRECTORY = _Directory("folder")
GLOB = _Glob("glob")
SITE_FILES = _SiteFiles("site")
IMPORTS = _Imports("imports")
PACKAGES = _Packages("packages")
INHERITED_VARIABLES = _InheritedVariables("environment")
