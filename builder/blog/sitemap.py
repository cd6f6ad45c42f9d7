"""The sitemap, with the translations of each page."""

from collections.abc import Iterable
from typing import NamedTuple

from builder.blog.feeds import XML_DECLARATION, escape_xml


class SitemapEntry(NamedTuple):
    language: str
    url: str
    last_modified: str


def create_sitemap(site_url: str, pages: Iterable[list[SitemapEntry]]) -> bytes:
    """Return the sitemap for `pages`, each a list of versions. The first version is the default."""
    lines = ['<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:xhtml="http://www.w3.org/1999/xhtml">']
    for versions in pages:
        alternates = ""
        if len(versions) > 1:
            for language, url, _ in (*versions, versions[0]._replace(language="x-default")):
                alternates += f'<xhtml:link rel="alternate" hreflang="{language}" href="{escape_xml(site_url + url)}"/>'
        for _, url, last_modified in versions:
            date_element = f"<lastmod>{last_modified}</lastmod>" if last_modified else ""
            lines.append(f"<url><loc>{escape_xml(site_url + url)}</loc>{date_element}{alternates}</url>")
    return (XML_DECLARATION + "\n".join([*lines, "</urlset>\n"])).encode()
