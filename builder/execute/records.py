"""The cache of runs: for each post, its last result and everything that the result came from."""

from collections.abc import Callable, Iterable

import msgspec
from msgspec import Struct

from builder.core.hashing import compute_digest
from builder.inputs import kinds
from builder.inputs.kinds import CollectionKind, Dependency
from builder.inputs.scan import FileStates
from builder.inputs.snapshot import InputSnapshot
from builder.protocol.messages import CellSpec, Evaluation, LabelTranslations, Program
from builder.protocol.outputs import ExecutionResult
from builder.source.model import ExecutionUnit
from builder.storage.cache import Cache


class CodeSignature(Struct, frozen=True):
    """The part of a post that a result was computed from. Frozen results store these fields."""

    cells: tuple[str, ...]
    """A hash of each cell's code and of the options that affect how it runs."""
    evaluations: tuple[Evaluation, ...]
    inputs: tuple[str, ...] | None
    figure_text: tuple[str, ...]
    labels: LabelTranslations
    """Only those that apply to `figure_text`."""


class RunRecord(Struct, frozen=True):
    """One run of a post."""

    source: str
    signature: CodeSignature
    runtime: dict[str, str]
    dependencies: tuple[Dependency, ...]
    untraced_readers: str
    used_network: bool
    result_name: str
    """The name of its `ExecutionResult` in the cache. Empty if a cell failed."""


def hash_cell(cell: CellSpec) -> str:
    """Return the hash of a cell. Frozen results store it, so the hashed text must stay as it is."""
    text = f"{cell.is_enabled:d}{cell.allow_error:d}{cell.code}"
    if cell.figure_defaults:
        text += f"\0{cell.figure_defaults.width:g} {cell.figure_defaults.height:g} {cell.figure_defaults.dpi:g}"
    return compute_digest(text)


def hash_cells(program: Program) -> tuple[str, ...]:
    return tuple(map(hash_cell, program.cells))


def select_labels(figure_text: Iterable[str], labels: LabelTranslations) -> LabelTranslations:
    """Return the part of `labels` that translates a string in `figure_text`."""
    selected = {}
    for language, table in labels.items():
        translations = {text: table[text] for text in figure_text if text in table}
        if translations:
            selected[language] = translations
    return selected


def create_signature(unit: ExecutionUnit, figure_text: tuple[str, ...]) -> CodeSignature:
    labels = select_labels(figure_text, unit.labels)
    return CodeSignature(hash_cells(unit.program), unit.program.evaluations, unit.inputs, figure_text, labels)


class RunRecordStore:
    """Stores records, results, and the members of the collections that records depend on."""

    def __init__(self, cache: Cache) -> None:
        self.results = cache.get_namespace("results")
        self.frozen_inputs = cache.get_namespace("frozen-inputs")
        """For each frozen post, the inputs that this checkout has had."""
        self._records = cache.get_namespace("runs")
        self._collections = cache.get_namespace("collections")

    def is_empty(self) -> bool:
        return not self._records.directory.exists()

    def load_record(self, source: str) -> RunRecord | None:
        return _decode(self._records.get(compute_digest(source)), RunRecord)

    def save_record(self, record: RunRecord) -> None:
        self._records.put(compute_digest(record.source), msgspec.json.encode(record))

    def delete_record(self, source: str) -> None:
        self._records.delete(compute_digest(source))

    def load_result(self, name: str) -> ExecutionResult | None:
        return _decode(self.results.get(name), ExecutionResult)

    def save_result(self, result: ExecutionResult) -> str:
        """Store `result`, and return its name."""
        return self.results.add(msgspec.json.encode(result))

    def load_members(self, state: str) -> FileStates:
        """Return the members that a collection had in `state`, or none if they are not known."""
        return _decode(self._collections.get(state), dict[str, str]) or {}

    def save_members(self, record: RunRecord, snapshot: InputSnapshot) -> None:
        """Store the members of each collection, so that the reason for the next run can name the one that changed."""
        for kind_name, name, state in record.dependencies:
            kind = kinds.KINDS[kind_name]
            if (
                isinstance(kind, CollectionKind)
                and snapshot.load_members(kind, name)
                and state not in self._collections
            ):
                self._collections.put(state, msgspec.json.encode(snapshot.load_members(kind, name)))

    def prune(self, source_exists: Callable[[str], bool], result_names: set[str]) -> None:
        """Delete the records of deleted posts, and what neither a record nor `result_names` refers to."""
        records = (_decode(self._records.get(name), RunRecord) for name in self._records.list_names())
        kept = [record for record in records if record and source_exists(record.source)]
        self._records.prune_except({compute_digest(record.source) for record in kept})
        self.results.prune_except(result_names | {record.result_name for record in kept})
        self._collections.prune_except({item.state for record in kept for item in record.dependencies})


def _decode[T](data: bytes | None, value_type: type[T]) -> T | None:
    try:
        return msgspec.json.decode(data or b"", type=value_type)
    except msgspec.DecodeError:  # Missing, or written by another version of builder.
        return None
