"""The one pass that finds and rewrites the links of HTML, whether Markdown, raw HTML or a cell produced it."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from html import unescape

ASSET_SCHEME = "cell-asset:"
"""Marks a link to a file that the page's code made."""
FRAMES_SCHEME = "cell-frames:"
"""Followed by the index of an explorer."""
LIBRARY_SCHEME = "cell-library:"
"""Followed by the name of a chart library's script."""
FIRST_FIGURE = "cell-figure:0"

_ATTRIBUTES = r"""(?:[^<>"']|"[^"]*+"|'[^']*+')*+"""
_LINKING_ELEMENTS = "a|img|source|video|audio|track|iframe|embed|object|link|area|form|builder-chart"
_ATTRIBUTE = re.compile(r"""([^\s=]++)\s*+=\s*+("[^"]*+"|'[^']*+'|[^\s"'>]++)""")
_URL_ATTRIBUTES = {"href", "src", "poster", "data", "data-frames", "data-spec"}
_URL_LIST_ATTRIBUTES = {"srcset", "data-scripts"}
_CSS_URL = re.compile(r"""(url\(\s*["']?)([^"')#][^"')]*+)""")
# It starts with a literal, which is the fastest to search for.
_ID = re.compile(
    r"=(?:(?<=\sid=)|(?<=\sname=)|(?<=\sid\s=)|(?<=\sname\s=))"
    r"""\s?(?:"([^"]*+)"|'([^']*+)'|([^\s"'>]++))(?=[^<>]{0,2000}+>)"""
)
_EXTERNAL = re.compile(r"//|(?!cell-)[A-Za-z][\w+.-]+:")

type LinkRewriter = Callable[[str, bool], str]
"""Takes an internal target, and whether it is an image's source."""


@cache
def _get_token_pattern(*, has_css_links: bool) -> re.Pattern[str]:
    """Match a comment, an element whose content is not markup, or a start tag that may have a link."""
    styled_element = r"|\w++(?=[^<>]{0,500}url\((?!#))" if has_css_links else ""  # It triples the time.
    return re.compile(
        rf"<(?![/m]|span class=.\w+.>)(?:!--.*?(?:-->|\Z)"
        rf"|(?P<raw>script|style|textarea)\b(?P<raw_attributes>{_ATTRIBUTES})>"
        r"(?P<content>(?:[^<]++|<(?!/(?P=raw)\s*>))*+(?:</(?P=raw)\s*>)?)"
        rf"|(?P<name>(?:{_LINKING_ELEMENTS})(?=\s){styled_element})(?P<attributes>{_ATTRIBUTES})>)",
        re.DOTALL | re.IGNORECASE,
    )


def is_internal(target: str) -> bool:
    return target not in ("", "#") and not _EXTERNAL.match(target)


def rewrite_css_links(css: str, rewrite: LinkRewriter) -> str:
    return _CSS_URL.sub(
        lambda match: match[1] + (rewrite(match[2].strip(), False) if is_internal(match[2]) else match[2]), css
    )


def rewrite_links(html: str, rewrite: LinkRewriter, finish_image: Callable[[str, str], str] | None = None) -> str:
    """Return `html` with each internal link rewritten. `finish_image` gets each `img` tag and its original source."""

    def rewrite_token(token: re.Match[str]) -> str:
        if token["raw"]:
            content = (
                rewrite_css_links(token["content"], rewrite) if token["raw"].lower() == "style" else token["content"]
            )
            return f"<{token['raw']}{_rewrite_attributes(token['raw_attributes'], rewrite, False)}>{content}"
        if not token["name"]:
            return token[0]
        is_image = token["name"].lower() == "img"
        tag = f"<{token['name']}{_rewrite_attributes(token['attributes'], rewrite, is_image)}>"
        if not is_image or not finish_image:
            return tag
        sources = (_get_value(match) for match in _ATTRIBUTE.finditer(token["attributes"]) if match[1].lower() == "src")
        return finish_image(tag, next(sources, ""))

    return _get_token_pattern(has_css_links=bool(_CSS_URL.search(html))).sub(rewrite_token, html)


def _get_value(attribute: re.Match[str]) -> str:
    return unescape(attribute[2][1:-1] if attribute[2][0] in "\"'" else attribute[2]).strip()


def _rewrite_attributes(attributes: str, rewrite: LinkRewriter, is_image: bool) -> str:
    def rewrite_list_item(match: re.Match[str]) -> str:
        return match[1] + (rewrite(match[2], is_image) if is_internal(match[2]) else match[2])

    def rewrite_attribute(attribute: re.Match[str]) -> str:
        name = attribute[1].lower()
        if name in _URL_ATTRIBUTES and is_internal(_get_value(attribute)):
            value = rewrite(_get_value(attribute), is_image)
        elif name in _URL_LIST_ATTRIBUTES and not _get_value(attribute).startswith("data:"):
            value = re.sub(r"(^|,\s*)([^\s,]+)", rewrite_list_item, _get_value(attribute))
        elif name == "style" and "url(" in attribute[2]:
            value = rewrite_css_links(_get_value(attribute), rewrite)
        else:
            return attribute[0]
        return f'{attribute[1]}="{value.replace("&", "&amp;").replace(chr(34), "&quot;")}"'

    return _ATTRIBUTE.sub(rewrite_attribute, attributes)


def find_links(html: str) -> list[tuple[str, bool]]:
    """Return each distinct internal target in `html`, and whether it is an image's source."""
    found: dict[tuple[str, bool], str] = {}
    rewrite_links(html, lambda target, is_image: found.setdefault((target, is_image), target))
    return list(found)


def find_anchors(html: str) -> Iterator[str]:
    return (unescape("".join(forms)) for forms in _ID.findall(html))
