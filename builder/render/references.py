"""A page's anchors, its numbered items, and the references to them."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from builder.core.diagnostics import suggest_closest_match
from builder.render.text import create_slug, escape
from builder.source.syntax.references import REFERENCE_KINDS, get_reference_kind

_PLACEHOLDER = re.compile("\0(\\d+)\0")  # No text that reaches a page has a NUL of its own.
_THEME_ANCHORS = ("content", "site-menu")


class _Reference(NamedTuple):
    label: str
    prefix: str | None
    is_linked: bool
    line: int


class ReferenceRegistry:
    """Numbers labelled items in document order. A reference may come before its target, so it is resolved last."""

    def __init__(self, strings: dict[str, str], report_error: Callable[[int, str, str], None]) -> None:
        self._strings = strings
        self._report_error = report_error
        self._anchor_counts = Counter(_THEME_ANCHORS)
        self._numbers: dict[str, str] = {}
        self._unnumbered_reasons: dict[str, str] = {}
        self._aliases: dict[str, str] = {}
        self._kind_counts = Counter[str]()
        self._open_sections: list[tuple[int, int]] = []
        self._deferred: list[Callable[[], str]] = []

    def add_label(self, label: str, line: int, number: str = "", *, reason: str = "") -> None:
        """Register an anchor. For one without a `number`, `reason` says why it cannot be referred to."""
        if label in self._anchor_counts and label not in _THEME_ANCHORS:
            self._report_error(line, f"the label '{label}' is used twice", "Rename one of them.")
        self._anchor_counts[label] += 1
        self._numbers[label] = number
        self._unnumbered_reasons[label] = reason

    def add_alias(self, alias: str, label: str) -> None:
        """Have references to `alias` lead to `label`."""
        self._aliases[alias] = label

    def has_label(self, label: str) -> bool:
        return label in self._numbers

    def has_anchor(self, anchor: str) -> bool:
        """Return whether a label or a heading has taken `anchor`."""
        return anchor in self._anchor_counts

    def add_numbered_item(self, label: str, line: int) -> str:
        """Give the next number of its kind to `label`, and return that number."""
        kind = get_reference_kind(label) or ""
        self._kind_counts[kind] += 1
        self.add_label(label, line, str(self._kind_counts[kind]))
        return self._numbers[label]

    def get_kind_name(self, label: str) -> str:
        """Return the word, as HTML, that names the kind of `label`, such as "Figure"."""
        return escape(self._strings[REFERENCE_KINDS[get_reference_kind(label) or "sec"]])

    def count_section(self, level: int) -> str:
        """Return the number, such as 2.1, of the next heading of `level`."""
        count = 0
        while self._open_sections and self._open_sections[-1][0] >= level:
            count = self._open_sections.pop()[1]
        self._open_sections.append((level, count + 1))
        return ".".join(str(count) for _, count in self._open_sections)

    def create_anchor(self, text: str) -> str:
        """Return a new anchor for a heading without a label."""
        base = create_slug(text) or "section"
        anchor = base
        while anchor in self._anchor_counts:
            anchor = f"{base}-{self._anchor_counts[base]}"
            self._anchor_counts[base] += 1
        self._anchor_counts[anchor] += 1
        return anchor

    def create_placeholder(self, render: Callable[[], str]) -> str:
        """Return text that `resolve_placeholders` replaces with `render()`."""
        self._deferred.append(render)
        return f"\0{len(self._deferred) - 1}\0"

    def create_reference(self, label: str, prefix: str | None, line: int, *, is_linked: bool = True) -> str:
        """Return a placeholder for the number of `label`. If `prefix` is None, the kind's name precedes it."""
        return self.create_placeholder(lambda: self._render_reference(_Reference(label, prefix, is_linked, line)))

    def resolve_placeholders(self, html: str) -> str:
        if "\0" not in html:
            return html
        return _PLACEHOLDER.sub(lambda match: self.resolve_placeholders(self._deferred[int(match[1])]()), html)

    def _render_reference(self, reference: _Reference) -> str:
        label = self._aliases.get(reference.label, reference.label)
        if label not in self._numbers:
            self._report_error(
                reference.line, f"nothing here is labelled '{label}'", suggest_closest_match(label, self._numbers)
            )
            return ""
        if not self._numbers[label]:
            reason = self._unnumbered_reasons[label] or "what it labels is not numbered"
            self._report_error(reference.line, f"'{label}' has no number, because {reason}", "")
            return ""
        name = self.get_kind_name(label) if reference.prefix is None else escape(reference.prefix)
        text = f"{name}\u00a0{self._numbers[label]}" if name else self._numbers[label]
        return f'<a class="reference" href="#{escape(label)}">{text}</a>' if reference.is_linked else text
