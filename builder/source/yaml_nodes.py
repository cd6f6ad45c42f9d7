"""YAML with line numbers, and with scalars left as written: `no` stays a word and `3.10` a version."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

lazy import yaml

from builder.core import limits
from builder.core.diagnostics import BuildError

_QUOTING_HINT = "Put text in single quotes if it has a colon, a # or a backslash, or starts with punctuation."
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]")
_MAX_ALIASED_ITEMS = 50
_UNSPACED_COMMENT = re.compile(r"\s+#[^\s#]")

# After one word under any other key, as in `type: grid #default`, a # starts a comment.
_PROSE_KEY = re.compile(r"(?i)title|description|abstract|summary|cap|alt|tags|categories|author|name|text|labels")


class YamlNode(NamedTuple):
    """A scalar, a sequence or a mapping."""

    value: str | list[YamlNode] | dict[str, YamlNode]
    line: int
    is_quoted: bool = False

    @classmethod
    def from_data(cls, data: object, line: int) -> YamlNode:
        """Return the node for a value that was parsed from another format."""
        if isinstance(data, dict):
            return cls({str(key): cls.from_data(value, line) for key, value in data.items()}, line)
        if isinstance(data, list):
            return cls([cls.from_data(item, line) for item in data], line)
        return cls("" if data is None else str(data), line, isinstance(data, str))

    def create_error(self, message: str, hint: str = "") -> BuildError:
        return BuildError(message, hint, line=self.line)

    @property
    def is_empty(self) -> bool:
        return not self.is_quoted and self.value in ("", "~", "null")

    def get_child(self, *keys: str) -> YamlNode | None:
        """Return the node at the path `keys`, or None if there is none."""
        node = self
        for key in keys:
            if not isinstance(node.value, dict) or key not in node.value:
                return None
            node = node.value[key]
        return node

    def list_items(self) -> list[YamlNode]:
        """Return the items of a sequence, or any other node as the only item."""
        return self.value if isinstance(self.value, list) else [self]

    def to_text(self) -> str:
        if not isinstance(self.value, str):
            raise self.create_error("expected text here", _QUOTING_HINT)
        return self.value.strip()

    def to_texts(self) -> tuple[str, ...]:
        return tuple(item.to_text() for item in self.list_items())

    def to_mapping(self) -> dict[str, YamlNode]:
        if not isinstance(self.value, dict):
            raise self.create_error("expected lines of `key: value` here", "Put a space after each colon.")
        return self.value

    def to_flag(self, *other_words: str) -> bool | str:
        """Return a Boolean, or one of `other_words`."""
        word = self.value.lower() if isinstance(self.value, str) else ""
        if word in _BOOLEANS:
            return _BOOLEANS[word]
        if word not in other_words:
            raise self.create_error(f"expected {' or '.join(('true', 'false', *other_words))} here")
        return word

    def is_false(self) -> bool:
        return isinstance(self.value, str) and _BOOLEANS.get(self.value.lower()) is False

    def to_number(self) -> float:
        if not re.fullmatch(r"[+-]?(\d{1,15}(\.\d*)?|\.\d+)", self.to_text()):
            raise self.create_error(f"expected a number, found '{self.to_text()}'")
        return float(self.to_text())

    def to_data(self) -> Any:
        """Return plain Python data. Only integers, `true` and `false` are converted, as those are unambiguous."""
        if isinstance(self.value, dict):
            return {key: node.to_data() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.to_data() for node in self.value]
        if self.is_quoted:
            return self.value
        if re.fullmatch(r"0|-?[1-9]\d{0,15}", self.value):
            return int(self.value)
        return {"true": True, "false": False}.get(self.value.lower(), self.value)


def parse_yaml(text: str, first_line: int = 1, *, is_strict: bool = True) -> dict[str, YamlNode]:
    """Return the mapping in `text`, which may be empty. `is_strict` rejects valid YAML that probably lost text."""
    try:
        events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        start = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
        if start is None:
            return {}
        root = _YamlNodeBuilder(events, text.split("\n"), first_line, is_strict).build_node(start, 0, "")
        if any(isinstance(event, yaml.NodeEvent) and getattr(event, "value", "x") for event in events):
            raise BuildError("there is more than one YAML document here", line=first_line)
        return {} if root.is_empty else root.to_mapping()
    except yaml.MarkedYAMLError as error:
        raise _describe_syntax_error(error, text, first_line) from None
    except yaml.YAMLError:
        control = _CONTROL_CHARACTER.search(text)
        line = first_line + text.count("\n", 0, control.start() if control else 0)
        raise BuildError("there is a control character here", line=line) from None


def _describe_syntax_error(error: Any, text: str, first_line: int) -> BuildError:
    is_unfinished = error.context_mark and re.search("flow|quoted|simple key", error.context or "")
    mark = error.context_mark if is_unfinished else error.problem_mark
    index = min(mark.line if mark else 0, text.rstrip("\n").count("\n"))
    line_text = text.split("\n")[index]
    hint = _QUOTING_HINT
    if re.match(r"\s*[\w-]+:\S", line_text):
        hint = "Put a space after the colon."
    elif line_text.startswith("\t"):
        hint = "Indent with spaces, not tabs."
    return BuildError(f"this is not valid YAML: {error.problem}", hint, line=first_line + index)


class _YamlNodeBuilder:
    """Builds nodes from the parser's events."""

    def __init__(self, events: Iterator[Any], lines: list[str], first_line: int, is_strict: bool) -> None:
        self._events = events
        self._lines = lines
        self._first_line = first_line
        self._is_strict = is_strict
        self._anchored_lists: dict[str, YamlNode] = {}

    def build_node(self, event: Any, depth: int, key_path: str) -> YamlNode:
        """`key_path` has the keys of the mappings that the node is in."""
        line = self._first_line + event.start_mark.line
        if depth > limits.MAX_NESTING_DEPTH:
            raise BuildError(f"this is nested more than {limits.MAX_NESTING_DEPTH} levels deep", line=line)
        is_alias = isinstance(event, yaml.AliasEvent)
        if is_alias and event.anchor in self._anchored_lists:
            return self._anchored_lists[event.anchor]
        is_sequence = isinstance(event, yaml.SequenceStartEvent)
        if self._is_strict and (is_alias or (event.anchor and not is_sequence) or event.tag):
            raise BuildError("YAML reads a value that starts with &, * or ! as a directive", _QUOTING_HINT, line=line)
        if is_alias:
            return YamlNode("", line)
        if isinstance(event, yaml.ScalarEvent):
            if self._is_strict:
                self._check_scalar(event, line, key_path)
            return YamlNode(event.value, line, bool(event.style))

        children: list[YamlNode] = []
        for child in self._events:
            if isinstance(child, yaml.CollectionEndEvent):
                break
            is_value = isinstance(event, yaml.MappingStartEvent) and len(children) % 2
            children.append(self.build_node(child, depth + 1, f"{key_path} {children[-1].value if is_value else ''}"))
        if is_sequence:
            # An alias of anything larger could multiply the size of the document.
            if (
                event.anchor
                and len(children) <= _MAX_ALIASED_ITEMS
                and all(isinstance(item.value, str) for item in children)
            ):
                self._anchored_lists[event.anchor] = YamlNode(children, line)
            return YamlNode(children, line)
        mapping: dict[str, YamlNode] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key.value, str):
                raise key.create_error("expected a plain key here", _QUOTING_HINT)
            if self._is_strict and mapping.get(key.value, value).value != value.value:
                raise key.create_error(f"'{key.value}' is set twice")
            mapping[key.value] = value._replace(line=key.line)
        return YamlNode(mapping, line)

    def _check_scalar(self, event: Any, line: int, key_path: str) -> None:
        """Reject a scalar from which YAML has dropped or changed text that the author probably meant."""
        start = event.start_mark
        end = event.end_mark
        if end.line >= len(self._lines):
            return
        is_one_word = event.value.split() == [event.value] and not _PROSE_KEY.search(key_path)
        is_setting = is_one_word or event.value.lower() in _BOOLEANS or event.value.isdigit()
        is_color = not event.value and re.search(r"#[\da-fA-F]{6}\s*$", self._lines[end.line])
        if (
            not event.style
            and not is_setting
            and not is_color
            and _UNSPACED_COMMENT.match(self._lines[end.line], end.column)
        ):
            hint = "Quote the value, or put a space after the #."
            raise BuildError("YAML would drop the text from the # on", hint, line=line)
        if event.style == '"' and "$" in event.value:
            raw_text = "\n".join(self._lines[start.line : end.line + 1])[start.column :]
            if re.search(r"\\(?![ux][\da-fA-F]{2})[A-Za-z]", raw_text.replace("\\\\", "")):
                raise BuildError(
                    "in double quotes, YAML reads TeX's backslash as an escape", "Use single quotes.", line=line
                )
