"""The cache directory of a site."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from builder.core.constants import CACHE_DIRECTORY
from builder.storage.store import Store

_LOCK_FILE = "lock"
_IGNORE_FILE = ".gitignore"


class Cache(Store):
    """The root store, which holds one store for each namespace."""

    def get_namespace(self, name: str) -> Store:
        """Return the store in the subdirectory `name`."""
        return Store(self.directory / name)

    def create_directory(self) -> None:
        """Create the directory, with a file that makes git ignore it."""
        self.directory.mkdir(exist_ok=True)
        if not (self.directory / _IGNORE_FILE).exists():
            (self.directory / _IGNORE_FILE).write_text("*\n")

    @contextmanager
    def lock(self, print_message: Callable[[str], None]) -> Iterator[None]:
        """Hold the lock that keeps two builds from writing to the cache at once."""
        self.create_directory()
        file_lock = FileLock(self.directory / _LOCK_FILE)
        try:
            file_lock.acquire(blocking=False)
        except Timeout:
            print_message("Waiting for another build of this site to finish.")
            file_lock.acquire()
        try:
            yield
        finally:
            file_lock.release()

    def clear(self) -> None:
        """Remove every entry and namespace."""
        for entry in self.directory.iterdir():
            if entry.is_dir():
                shutil.rmtree(entry)
            elif entry.name not in (_LOCK_FILE, _IGNORE_FILE):
                entry.unlink()


@contextmanager
def open_temporary_cache() -> Iterator[Cache]:
    """Yield an empty cache that is deleted afterwards."""
    with tempfile.TemporaryDirectory(prefix="builder-") as directory:
        yield Cache(Path(directory))


@contextmanager
def open_cache(root: Path, print_message: Callable[[str], None]) -> Iterator[Cache]:
    """Yield the cache of the site at `root`, or a temporary cache if that one is not writable."""
    cache = Cache(root / CACHE_DIRECTORY)
    try:
        cache.create_directory()
        (cache.directory / _IGNORE_FILE).touch()
    except OSError as error:
        print_message(f"{CACHE_DIRECTORY} is not writable ({error.strerror}), so this is a clean build.")
        with open_temporary_cache() as temporary_cache:
            yield temporary_cache
    else:
        yield cache
