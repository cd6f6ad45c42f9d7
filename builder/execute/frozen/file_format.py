"""Reads and writes `NAME.frozen.json`, in the current format and every earlier one."""

import json
from typing import Any

import msgspec
from msgspec import Struct, field

from builder.core.constants import FROZEN_SUFFIX
from builder.core.diagnostics import BuildError
from builder.core.hashing import compute_digest
from builder.core.text import decode_source
from builder.execute.records import CodeSignature
from builder.inputs.scan import FileStates
from builder.protocol.outputs import ExecutionResult

FORMAT_VERSION = 2
_CHECKED_KEYS = ("recipe", "inputs", "result")
_REPAIR_HINT = "Restore it from git, or delete it to run the post again."


class FrozenDependency(Struct, frozen=True, omit_defaults=True):
    """One input of a frozen result."""

    kind: str = field(name="kind")
    name: str = field(name="name")
    state: str | FileStates = field(name="state")
    """For a collection, the state of each member. From format 2 on, members are named by a hash."""
    tracked: tuple[str, ...] = field(name="tracked", default=())
    """Those of the name or the members that were committed to git."""
    is_ignored: bool = field(name="ignored", default=False)
    """Whether git ignored the file."""


class FrozenResult(Struct, frozen=True):
    """The content of a frozen file."""

    format_version: int = field(name="format")
    signature: CodeSignature = field(name="recipe")
    dependencies: tuple[FrozenDependency, ...] = field(name="inputs")
    result: ExecutionResult = field(name="result")
    cell_visibility: tuple[int, ...] | None = field(name="visibility", default=None)
    """The parts of each cell's outputs that `result` has. None means all."""


def get_frozen_path(source: str) -> str:
    """Return the path of the frozen file for the post at `source`."""
    return source.rpartition(".")[0] + FROZEN_SUFFIX


def _compute_checksum(fields: dict[str, Any]) -> str:
    return compute_digest(json.dumps({name: fields.get(name) for name in _CHECKED_KEYS}, sort_keys=True))


def decode_frozen(data: bytes) -> FrozenResult:
    """Return the result in a frozen file. Raise `BuildError` if the file is corrupt or too new."""
    try:
        fields = json.loads(decode_source(data))
        if fields["format"] not in range(1, FORMAT_VERSION + 1):
            raise BuildError(
                f"these results are in format {fields['format']}, from a newer builder", "Upgrade builder."
            )
        if fields["checksum"] != _compute_checksum(fields):
            raise BuildError("these frozen results were changed after they were written", _REPAIR_HINT)
        if fields["format"] == 1:
            expressions = fields["recipe"].pop("expressions")
            fields["recipe"]["evaluations"] = [{"expressions": [expression]} for expression in expressions]
        return msgspec.convert(fields, FrozenResult)
    except (ValueError, KeyError, TypeError, RecursionError, msgspec.ValidationError) as error:
        raise BuildError("these frozen results are corrupt", _REPAIR_HINT, line=getattr(error, "lineno", 0)) from None


def encode_frozen(frozen: FrozenResult) -> bytes:
    """Return the content of the frozen file for `frozen`."""
    fields = msgspec.to_builtins(frozen)
    header = {"format": frozen.format_version, "checksum": _compute_checksum(fields)}
    return (json.dumps(header | fields, ensure_ascii=False, indent=1) + "\n").encode()
