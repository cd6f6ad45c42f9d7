"""Atom feeds (RFC 4287)."""

import html
import re
import uuid
from datetime import datetime

from builder.blog.model import PageSummary
from builder.config import Config

FEED_LENGTH = 20
XML_DECLARATION = '<?xml version="1.0" encoding="utf-8"?>\n'
_NON_XML_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_BROWSER_ONLY_ELEMENT = re.compile(
    r'<form data-frames=.*?</form>|<a class="anchor".*?</a>|<annotation .*?</annotation>'
    r'|<small class="sidenote">.*?</small>'
    r"|<(script|style)\b.*?</\1>",
    re.DOTALL,
)


def escape_xml(text: str) -> str:
    return html.escape(_NON_XML_CHARACTER.sub("", text))


def get_last_change(summary: PageSummary) -> datetime:
    return max(filter(None, (summary.date, summary.updated)))


def _create_id(*names: object) -> str:
    """An id is made without the site's URL, so that readers do not see every post as new when the site moves."""
    return uuid.uuid5(uuid.NAMESPACE_URL, "\n".join(map(str, names))).urn


def _get_entry_id(summary: PageSummary, config: Config) -> str:
    """An entry that was published before the site had a `feed-id` keeps the id that readers know it by."""
    assert summary.date
    if config.feed_id and (config.feed_id_since is None or summary.date.date() >= config.feed_id_since):
        return _create_id(config.feed_id, summary.key, summary.language)
    return _create_id(summary.key, summary.language, summary.date.date())


def create_feed(config: Config, language: str, home_url: str, entries: list[tuple[PageSummary, str]]) -> bytes:
    """Return the feed for `entries`, each with its body, whose links are absolute."""
    title = config.localize_text(config.title, language)
    lines = [
        f'<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="{language}">',
        f"<id>{_create_id(config.feed_id or title, language)}</id>",
        f"<title>{escape_xml(title)}</title>",
        f"<subtitle>{escape_xml(config.localize_text(config.description, language))}</subtitle>",
        f"<updated>{max(get_last_change(summary) for summary, _ in entries).isoformat()}</updated>",
        f"<author><name>{escape_xml(config.author or title)}</name></author>",
        f'<link rel="self" type="application/atom+xml" href="{escape_xml(config.url + home_url)}feed.xml"/>',
        f'<link rel="alternate" type="text/html" href="{escape_xml(config.url + home_url)}"/>',
    ]
    for summary, body in entries:
        assert summary.date
        lines += [
            "<entry>",
            f"<id>{_get_entry_id(summary, config)}</id>",
            f"<title>{escape_xml(summary.title.text)}</title>",
            f'<link rel="alternate" type="text/html" href="{escape_xml(config.url + summary.url)}"/>',
            f"<published>{summary.date.isoformat()}</published>",
            f"<updated>{get_last_change(summary).isoformat()}</updated>",
            *(f"<author><name>{escape_xml(author.name)}</name></author>" for author in summary.authors),
            *(f'<category term="{escape_xml(tag)}"/>' for tag in summary.tags),
        ]
        if summary.description.text:
            lines.append(f"<summary>{escape_xml(summary.description.text)}</summary>")
        lines += [f'<content type="html">{escape_xml(_BROWSER_ONLY_ELEMENT.sub("", body))}</content>', "</entry>"]
    return (XML_DECLARATION + "\n".join([*lines, "</feed>\n"])).encode()
