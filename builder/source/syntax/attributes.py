"""Pandoc's `{#id .class key="value"}`."""

import re

type Attributes = dict[str, str]

_ATTRIBUTE = r"""[#.][\w:.+-]++|[\w:-]++ ?= ?(?:"(?:[^"\\]|\\.){0,5000}+"|'[^'\n]*+'|[“”][^“”\n]*+[“”]|[^\s"'{},]++)"""
ATTRIBUTES = rf"\{{:?\s*+(?:(?:{_ATTRIBUTE}|-)[\s,;]*+)++\}}"
_TRAILING_ATTRIBUTES = re.compile(rf"{ATTRIBUTES}\s*$")


def parse_attributes(text: str) -> Attributes:
    """Return the attributes in `text`. The classes are joined by spaces under "class"."""
    attributes: Attributes = {}
    classes = ["unnumbered"] if re.search(r"[{ ]-[ }]", text[:3] + text[-3:]) else []
    for item in re.findall(_ATTRIBUTE, text):
        key, _, value = (part.strip() for part in item.partition("="))
        if item[0] == "#":
            attributes["id"] = item[1:]
        elif item[0] == ".":
            classes.append(item[1:])
        elif value[0] in "\"'“”":
            attributes[key] = value[1:-1].replace('\\"', '"')
        else:
            attributes[key] = value
    if classes:
        attributes["class"] = " ".join([*classes, *get_classes(attributes)])
    return attributes


def split_attributes(text: str) -> tuple[str, Attributes]:
    """Return `text` without the attributes at its end, and those attributes."""
    match = _TRAILING_ATTRIBUTES.search(text) if "{" in text else None
    if not match:
        return text, {}
    return text[: match.start()].rstrip(), parse_attributes(match[0])


def get_classes(attributes: Attributes) -> list[str]:
    return attributes.get("class", "").split()


def is_hidden(attributes: Attributes) -> bool:
    """Return whether a div or span with `attributes` is left out of an HTML page."""
    classes = get_classes(attributes)
    if "hidden" in classes or "d-none" in classes:
        return True
    if "content-visible" not in classes and "content-hidden" not in classes:
        return False
    is_condition_met = True
    for key, value in attributes.items():
        if key.startswith(("when-", "unless-")):
            matches = key.endswith("-format") and value.startswith("html")
            is_condition_met &= matches == key.startswith("when-")
    return is_condition_met == ("content-hidden" in classes)
