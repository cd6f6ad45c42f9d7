"""A directory of checksummed, compressed entries. A corrupt entry reads as missing."""

import os
from collections.abc import Container
from compression import zstd
from contextlib import suppress
from pathlib import Path

from builder.core.files import write_atomically
from builder.core.hashing import DIGEST_LENGTH, compute_digest

_COMPRESSION_LEVEL = 1


class CacheCorruptionError(Exception):
    """The cache lacks an entry that another of its entries refers to."""


def _compute_checksum(compressed: bytes) -> bytes:
    """It covers the encoding's name, so that an entry in another encoding reads as missing."""
    return compute_digest(b"zstd" + compressed).encode()


class Store:
    """Maps names to bytes. Each entry is one file, written atomically."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def get(self, name: str) -> bytes | None:
        """Return the entry `name`, or None if it is missing or corrupt."""
        try:
            with open(os.path.join(self.directory, name), "rb") as file:
                checksum = file.read(DIGEST_LENGTH)
                compressed = file.read()
        except OSError:
            return None
        if checksum != _compute_checksum(compressed):
            return None
        return zstd.decompress(compressed)

    def get_required(self, name: str) -> bytes:
        """Return the entry `name`. Raise `CacheCorruptionError` if it is missing or corrupt."""
        data = self.get(name)
        if data is None:
            raise CacheCorruptionError(name)
        return data

    def put(self, name: str, data: bytes) -> None:
        """Store `data` under `name`."""
        if not self.directory.is_dir():
            self.directory.mkdir(parents=True, exist_ok=True)
        compressed = zstd.compress(data, _COMPRESSION_LEVEL)
        write_atomically(self.directory / name, _compute_checksum(compressed) + compressed)

    def add(self, data: bytes) -> str:
        """Store `data` under its own hash, and return that hash."""
        name = compute_digest(data)
        self.put(name, data)
        return name

    def __contains__(self, name: str) -> bool:
        return (self.directory / name).exists()

    def delete(self, name: str) -> None:
        """Remove the entry `name`, if it exists."""
        with suppress(OSError):
            (self.directory / name).unlink()

    def list_names(self) -> list[str]:
        """Return the names of all entries."""
        if not self.directory.is_dir():
            return []
        return os.listdir(self.directory)

    def prune_except(self, names: Container[str]) -> None:
        """Remove every entry that is not in `names`."""
        for name in self.list_names():
            if name not in names:
                self.delete(name)
