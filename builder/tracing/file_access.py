"""Turns accesses to paths into log events. Both the system-call tracer and the Python-level hooks use it."""

import os
import re
import sys
import tempfile

from builder.core.files import MISSING, read_stat_signature
from builder.inputs import installation
from builder.inputs.scan import is_build_artifact, list_directory
from builder.protocol.access_log import WRITE_KINDS, AccessKind, AccessLog
from builder.protocol.paths import SitePaths

_MAX_SYMLINK_DEPTH = 40
# What the C library, the loader and other libraries read to learn about the machine. Other system files are tracked.
_MACHINE_PATH = re.compile(
    r"/(proc|sys|dev|run|var/(run|cache|lib/(sss|dpkg))|System|Library)/"
    r"|(/usr(/local)?)?/lib\w*/|/usr(/local)?/share/(locale|fonts?|fontconfig|zoneinfo|i18n|ca-certificates|mime)/"
    r"|/etc/(ld\.so\.\w+|passwd|group|hosts?(\.conf)?|(nsswitch|resolv|gai)\.conf|services|protocols|locale\.alias"
    r"|localtime|timezone|os-release|machine-id|mtab|mime\.types|ssl|pki|fonts|alternatives|selinux|malloc\.conf)/"
    r"|\w:/Windows/"
)
_LIBRARY_CACHE = re.compile(r"/(__pycache__|\.builder-cache|\.(cache|config)/(matplotlib|fontconfig)|\.matplotlib)/")
_PACKAGE_ENTRY = re.compile(r"/(?:site|dist)-packages/([^/]+)")
_INTERPRETER_FILE = re.compile(
    r"(bin|Scripts)/(python[^/]*|pyvenv\.cfg|pybuilddir\.txt|Modules/.*)/|pyvenv\.cfg/|lib\w*/"
)
_LOOKUP_KINDS = (AccessKind.CHECK_EXISTENCE, AccessKind.READ_LINK, AccessKind.READ_SIZE, AccessKind.READ_TIME)

_PYTHON_PREFIXES = {os.path.join(os.path.realpath(prefix), "") for prefix in (sys.prefix, sys.base_prefix)}
_STANDARD_DIRECTORIES = {os.path.realpath(tempfile.gettempdir()), os.path.realpath(os.path.expanduser("~"))}


class FileAccessRecorder:
    """Records the file accesses of one job, except those to the machine's and Python's own files."""

    def __init__(self, log: AccessLog, paths: SitePaths, job_directory: str) -> None:
        self.log = log
        self.paths = paths
        self._scratch_prefix = os.path.join(os.path.dirname(job_directory), "")

    def record_open(self, path: str, flags: int) -> str | None:
        """Record an `open` with `flags`. Return the resolved path if an existing file was opened for update."""
        is_readable = not flags & os.O_WRONLY
        is_writable = flags & (os.O_WRONLY | os.O_RDWR)
        discards_content = flags & (os.O_TRUNC | os.O_EXCL)
        target = self.resolve_path(path)
        if target is None:
            return None
        if is_readable and not discards_content:
            self.record_resolved(AccessKind.READ, target, path)
        if flags & os.O_APPEND:
            self.record_resolved(AccessKind.APPEND, target, path)
        elif discards_content or not is_readable or (flags & os.O_CREAT and not os.path.exists(target)):
            self.record_resolved(AccessKind.WRITE, target, path)
        elif is_writable:
            return target
        return None

    def record_access(self, kind: AccessKind, path: str, *, follow_symlinks: bool = True) -> None:
        """Record an access to `path`, which is absolute but may have `..` and symbolic links in it."""
        target = self.resolve_path(path, follow_symlinks=follow_symlinks)
        if target is not None:
            self.record_resolved(kind, target, path)

    def record_entry_change(self, path: str, *, must_exist: bool | None = None) -> None:
        """Record the creation, removal or replacement of the directory entry `path`.

        If `must_exist` does not match the entry, the call is about to fail, and so it is only an existence check.
        """
        will_fail = must_exist is not None and os.path.lexists(path) != must_exist
        self.record_access(AccessKind.CHECK_EXISTENCE if will_fail else AccessKind.WRITE, path, follow_symlinks=False)

    def resolve_path(self, path: str, *, follow_symlinks: bool = True) -> str | None:
        """Return the real path of `path` and record each symbolic link on the way, or return None if it is ignored."""
        if self._skip_ignored_path(os.path.normpath(path)):
            return None
        drive, rest = os.path.splitdrive(path)
        resolved = drive + os.sep
        pending = _split_path(rest)
        link_count = 0
        while pending:
            candidate = os.path.normpath(os.path.join(resolved, pending.pop()))
            should_follow = follow_symlinks or bool(pending)
            if not should_follow or link_count > _MAX_SYMLINK_DEPTH or not self._is_symlink(candidate):
                resolved = candidate
                continue
            link_count += 1
            if not self._skip_ignored_path(candidate):
                self.record_resolved(AccessKind.READ_LINK, candidate, path)
            drive, target = os.path.splitdrive(os.readlink(candidate))
            if target.startswith(os.sep):
                resolved = drive + os.sep
            pending += _split_path(target)
        if self._skip_ignored_path(resolved):
            return None
        return resolved

    def record_resolved(self, kind: AccessKind, target: str, requested_path: str = "") -> None:
        """Record an access to `target`, a result of `resolve_path(requested_path)`."""
        if kind in _LOOKUP_KINDS and self._always_exists(target):
            return
        if kind in WRITE_KINDS and f"{os.sep}.git{os.sep}" in target:
            return  # `git status` refreshes the index.
        for name in self.get_names(target, requested_path):
            if not self.log.has_event(kind, name):
                self.log.record_event(kind, name, self._observe_state(kind, name, target))

    def get_names(self, target: str, requested_path: str = "") -> list[str]:
        """Return the names under which a result depends on `target`.

        Code may have derived a path near the site from the site's own location, so that in another checkout it means
        another file. Such a path is recorded both as absolute and as relative to the root.
        """
        name = self.paths.to_site_path(target)
        if self.paths.is_in_site(target):
            return [name]
        if self.paths.is_in_site(requested_path):  # Reached from inside the site, through `..` or a link.
            return [self.paths.to_relative_path(target)]
        relative_path = self.paths.to_relative_path(target)
        shares_parent = relative_path.count("../") < self.paths.root.count(os.sep)
        is_user_setting = relative_path.replace("../", "").startswith(".")
        if shares_parent and not is_user_setting and relative_path != name:
            return [relative_path, name]
        return [name]

    def _observe_state(self, kind: AccessKind, name: str, target: str) -> str:
        if kind == AccessKind.LIST_DIRECTORY:
            return "/".join(list_directory(self.paths.root, name))
        if kind == AccessKind.READ_LINK:
            return os.readlink(target) if os.path.islink(target) else MISSING
        return read_stat_signature(target)

    def _is_symlink(self, path: str) -> bool:
        return not self.paths.is_ancestor_of_site(path) and os.path.islink(path)

    def _always_exists(self, path: str) -> bool:
        """Return whether `path` is a directory that resolving any path of the site or of Python looks at."""
        if path in _STANDARD_DIRECTORIES or self.paths.is_ancestor_of_site(path):
            return True
        prefix = os.path.join(path, "")
        return any(directory.startswith(prefix) for directory in installation.get_install_directories())

    def _skip_ignored_path(self, path: str) -> bool:
        """Return whether `path` is no file dependency. For a file of an installed package, record the package."""
        portable_path = path.replace(os.sep, "/") + "/"
        if installation.is_installed(path):
            self._record_package(portable_path)
            return True
        if path.startswith(self._scratch_prefix) or _LIBRARY_CACHE.search(portable_path):
            return True
        for prefix in _PYTHON_PREFIXES:
            if path.startswith(prefix) and _INTERPRETER_FILE.match(portable_path, len(prefix)):
                return True
        if self.paths.is_in_site(path):
            return is_build_artifact(os.path.basename(path))
        return bool(_MACHINE_PATH.match(portable_path))

    def _record_package(self, portable_path: str) -> None:
        entry = _PACKAGE_ENTRY.search(portable_path)
        if not entry or entry[1].endswith(".pth") or entry[1].startswith("__"):
            return
        if portable_path.endswith("/entry_points.txt/"):
            self.log.record_event(AccessKind.FIND_PACKAGES, installation.ENTRY_POINTS)
        else:
            self.log.record_event(AccessKind.FIND_PACKAGES, installation.get_package_name(entry[1]))


def _split_path(path: str) -> list[str]:
    """Return the components of `path`, last first."""
    return [part for part in reversed(path.replace(os.sep, "/").split("/")) if part]
