"""Creates a post's frozen result, and decides whether one is still current."""

import json
import os
import posixpath
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from builder.core import limits
from builder.core.diagnostics import BuildError
from builder.core.files import MISSING, write_atomically
from builder.core.git import find_ignored_files, list_tracked_files
from builder.core.hashing import compute_digest
from builder.execute.frozen import privacy
from builder.execute.frozen.file_format import (
    FORMAT_VERSION,
    FrozenDependency,
    FrozenResult,
    decode_frozen,
    encode_frozen,
    get_frozen_path,
)
from builder.execute.records import create_signature
from builder.execute.staleness import covers_evaluations, get_code_change_reason
from builder.inputs import kinds
from builder.inputs.kinds import CollectionKind, Dependency, StaleReason
from builder.inputs.snapshot import InputSnapshot
from builder.protocol.expressions import may_have_side_effects
from builder.protocol.messages import Evaluation
from builder.protocol.outputs import TRACEBACK, ExecutionResult, TextOutput
from builder.source.model import ExecutionUnit, Visibility
from builder.storage.store import Store


class _Member(NamedTuple):
    """One file of a frozen dependency, then and now."""

    key: str
    path: str
    """Empty for a member of a collection that is absent here, whose name is therefore unknown."""
    old_state: str
    new_state: str


def create_frozen(
    unit: ExecutionUnit, dependencies: Iterable[Dependency], result: ExecutionResult, snapshot: InputSnapshot
) -> FrozenResult:
    """Return what the page publishes of `result`, with what is needed to notice a change of `dependencies`."""
    names = {}
    for kind_name, name, _ in dependencies:
        portable_name = privacy.to_portable_name(name, str(snapshot.root))
        if kinds.KINDS[kind_name].can_freeze and portable_name is not None:
            names[kinds.KINDS[kind_name], portable_name] = name
    tracked_paths = list_tracked_files(snapshot.root)
    ignored_paths = find_ignored_files(snapshot.root, [name for _, name in names if not name.startswith(("..", "~"))])

    frozen_dependencies = []
    for (kind, portable_name), name in sorted(names.items(), key=lambda item: (item[0][1], item[0][0].name)):
        if isinstance(kind, CollectionKind):
            members = snapshot.get_members(kind, name)
            states = {
                privacy.hash_member_name(key): privacy.protect_state(key, state) for key, state in members.items()
            }
            tracked = [key for key in members if posixpath.normpath(kind.get_member_path(name, key)) in tracked_paths]
            item = FrozenDependency(kind.name, portable_name, states, tuple(map(privacy.hash_member_name, tracked)))
        else:
            state = privacy.protect_state(portable_name, snapshot.get_state(kind, name))
            tracked = [name] if name in tracked_paths else []
            item = FrozenDependency(kind.name, portable_name, state, tuple(tracked), name in ignored_paths)
        frozen_dependencies.append(item)
    result = privacy.remove_hidden_outputs(result, unit.cell_visibility)
    signature = create_signature(unit, result.figure_text)
    return FrozenResult(FORMAT_VERSION, signature, tuple(frozen_dependencies), result, unit.cell_visibility)


class FrozenStore:
    """The frozen files of a site."""

    def __init__(self, snapshot: InputSnapshot, present_inputs: Store) -> None:
        """`present_inputs` remembers which inputs of each post this checkout has had."""
        self._snapshot = snapshot
        self._present_inputs = present_inputs

    def load_frozen(self, unit: ExecutionUnit) -> FrozenResult | None:
        """Return the post's frozen result, if it has one."""
        path = get_frozen_path(unit.source)
        if self._snapshot.get_state(kinds.FILE, path) == MISSING:
            return None
        try:
            return decode_frozen(self._snapshot.read_file(path))
        except BuildError as error:
            raise error.with_path(path) from None

    def save_frozen(self, unit: ExecutionUnit, frozen: FrozenResult) -> None:
        path = get_frozen_path(unit.source)
        data = encode_frozen(frozen)
        if self._snapshot.get_state(kinds.FILE, path) != compute_digest(data):
            write_atomically(self._snapshot.root / path, data)
            self._snapshot.record_state(kinds.FILE, path, compute_digest(data))
        self.record_present_inputs(unit, frozen)

    def record_present_inputs(self, unit: ExecutionUnit, frozen: FrozenResult) -> None:
        """Remember the inputs that exist now, so that a later absence counts as a deletion."""
        keys = sorted(
            f"{item.name}|{member.key}"
            for item in frozen.dependencies
            for member in self._list_members(item, frozen.format_version)
            if member.new_state != MISSING
        )
        data = json.dumps(keys).encode()
        if self._present_inputs.get(compute_digest(unit.source)) != data:
            self._present_inputs.put(compute_digest(unit.source), data)

    def get_stale_reason(self, frozen: FrozenResult, unit: ExecutionUnit) -> StaleReason | None:
        """Return why `frozen` is not current. An input that this checkout never had is no reason."""
        covers = _covers_format_1 if frozen.format_version == 1 else covers_evaluations
        reason = get_code_change_reason(frozen.signature, unit, covers) or _get_visibility_reason(frozen, unit)
        if reason:
            return reason
        seen_keys = set(json.loads(self._present_inputs.get(compute_digest(unit.source)) or "[]"))
        for item in frozen.dependencies:
            for member in self._list_members(item, frozen.format_version):
                if member.new_state == member.old_state:
                    continue
                if member.new_state != MISSING:
                    if not self._differs_only_in_line_endings(member, frozen.format_version):
                        return kinds.FILE.describe_change(member.path, member.old_state, member.new_state)
                elif (
                    f"{item.name}|{member.key}" in seen_keys
                    or member.key in item.tracked
                    or self._has_siblings(item, frozen)
                ):
                    return StaleReason(
                        f"{member.path or f'a file in {item.name or "the site"}'} was deleted", member.path
                    )
        return None

    def _list_members(self, item: FrozenDependency, format_version: int) -> Iterator[_Member]:
        kind = kinds.KINDS[item.kind]
        name = privacy.from_portable_name(item.name)
        is_protected = format_version > 1
        if isinstance(item.state, str):
            state = self._snapshot.get_state(kind, name)
            yield _Member(
                item.name, item.name, item.state, privacy.protect_state(item.name, state) if is_protected else state
            )
            return
        assert isinstance(kind, CollectionKind)
        absent_states = dict(item.state)
        for member_name, state in self._snapshot.get_members(kind, name).items():
            key = member_name
            if is_protected:
                key = privacy.hash_member_name(member_name)
                state = privacy.protect_state(member_name, state)
            yield _Member(key, kind.get_member_path(item.name, member_name), absent_states.pop(key, MISSING), state)
        for key, state in absent_states.items():
            yield _Member(key, "" if is_protected else kind.get_member_path(item.name, key), state, MISSING)

    def _has_siblings(self, item: FrozenDependency, frozen: FrozenResult) -> bool:
        """Return whether an absent file was one of a listed set of like files, of which others are present."""
        directory, suffix = posixpath.dirname(item.name), posixpath.splitext(item.name)[1]
        if item.kind != kinds.FILE.name or item.is_ignored:
            return False
        if not any(other.kind == kinds.DIRECTORY.name and other.name == directory for other in frozen.dependencies):
            return False
        return any(
            other.kind == item.kind
            and (posixpath.dirname(other.name), posixpath.splitext(other.name)[1]) == (directory, suffix)
            and self._snapshot.is_file(privacy.from_portable_name(other.name))
            for other in frozen.dependencies
        )

    def _differs_only_in_line_endings(self, member: _Member, format_version: int) -> bool:
        """git's `core.autocrlf` converts the line endings of text files from one checkout to another."""
        path = self._snapshot.get_absolute_path(privacy.from_portable_name(member.path))
        if member.old_state == MISSING or not os.path.isfile(path) or os.path.getsize(path) > limits.MAX_RESULT_BYTES:
            return False
        with open(path, "rb") as file:
            unix_text = file.read().replace(b"\r\n", b"\n")
        states = [compute_digest(text) for text in (unix_text, unix_text.replace(b"\n", b"\r\n")) if b"\0" not in text]
        if format_version > 1:
            states = [privacy.protect_state(member.path, state) for state in states]
        return member.old_state in states


def _get_visibility_reason(frozen: FrozenResult, unit: ExecutionUnit) -> StaleReason | None:
    if frozen.cell_visibility is None:
        return None
    outputs = (output for cell in frozen.result.cells for output in cell)
    has_traceback = any(isinstance(output, TextOutput) and output.stream == TRACEBACK for output in outputs)
    ignored_flags = 0 if has_traceback else Visibility.CODE.value
    for old_flags, new_flags in zip(frozen.cell_visibility, unit.cell_visibility, strict=True):
        if old_flags | ignored_flags != new_flags | ignored_flags:
            return StaleReason("a cell's outputs were hidden or revealed")
    return None


def _covers_format_1(stored: tuple[Evaluation, ...], requested: tuple[Evaluation, ...]) -> bool:
    """Format 1 evaluated the expressions of all languages in one sequence, and took only calls for side effects."""
    stored_expressions = [evaluation.expressions[0] for evaluation in stored]
    requested_expressions = {expression for evaluation in requested for expression in evaluation.expressions}
    if not requested_expressions <= set(stored_expressions):
        return False
    calls = [item for item in stored_expressions if may_have_side_effects(item.text, include_lookups=False)]
    if not requested_expressions.issuperset(calls):
        return False
    script = [evaluation.expressions[0] for evaluation in requested if not evaluation.variant]
    return [item for item in script if item in calls] == [item for item in calls if item in script]
