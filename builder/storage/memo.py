"""Memoized results of a pipeline stage, kept between builds."""

import msgspec

from builder.storage.store import Store


class MemoCache[T]:
    """Maps a key, which is a hash of everything that a value is computed from, to the value."""

    def __init__(
        self, store: Store, name: str, value_type: type[T], toolchain_digest: str, *, ignore_saved: bool
    ) -> None:
        """Load the entry `name` of `store`, unless another toolchain wrote it."""
        self._store = store
        self._name = name
        self._header = toolchain_digest.encode() + b"\n"
        self._saved: dict[str, T] = {}
        self._used: dict[str, T] = {}
        data = store.get(name) or b""
        if data.startswith(self._header) and not ignore_saved:
            self._saved = msgspec.json.decode(data[len(self._header) :], type=dict[str, value_type])  # type: ignore[valid-type]

    def get(self, key: str) -> T | None:
        """Return the value for `key` and mark it as used, or return None."""
        if key in self._saved:
            self._used.setdefault(key, self._saved[key])
        return self._used.get(key)

    def __getitem__(self, key: str) -> T:
        return self._used[key]

    def put(self, key: str, value: T) -> None:
        """Set the value for `key`, and mark it as used."""
        self._used[key] = value

    def list_values(self) -> list[T]:
        return list((self._saved | self._used).values())

    def save(self, *, prune: bool) -> None:
        """Write the values to the store. With `prune`, drop those that were not used since the last save."""
        values = self._used if prune else self._saved | self._used
        if values != self._saved:
            self._store.put(self._name, self._header + msgspec.json.encode(values))
        self._saved = values
        self._used = {}
