"""Converts `_quarto.yml` to builder's settings and to front-matter defaults."""

import html
import json
import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from builder.config import normalize_language_tag, parse_site_url
from builder.core.constants import PAGE_SUFFIXES
from builder.core.diagnostics import BuildError
from builder.source.yaml_nodes import YamlNode

_DEFAULT_KEYS = (
    *("echo", "eval", "warning", "error", "output", "include", "code-fold", "code-summary", "code-line-numbers"),
    *("fig-width", "fig-height", "fig-dpi", "fig-align", "number-sections", "author", "draft", "nocite"),
)
# builder does what these ask for, or they concern only Quarto's own operation.
_NEUTRAL_KEY = re.compile(
    r"project\.(type|preview|output-dir|render)|(execute\.|format\.html\.)?(freeze|cache|daemon|toc|code-copy)|editor.*"
    r"|jupyter|lightbox|link-citations|format\.html\.(anchor-sections|html-math-method|lightbox)|website\.(search|drafts)"
    r"|website\.(navbar\.search|(open-graph|twitter-card)(\.image)?)"
)
_ANALYTICS_SCRIPT = (
    '<script async src="https://www.googletagmanager.com/gtag/js?id={0}"></script>\n'
    "<script>window.dataLayer ??= []; function gtag() {{ dataLayer.push(arguments); }} "
    'gtag("js", new Date()); gtag("config", {1});</script>\n'
)
_SECTION_KEYS = ("project", "website", "format", "format.html", "website.navbar", "execute")


class QuartoSettings:
    """Each key that a conversion reads is marked, so that the others can be reported."""

    def __init__(self, root: YamlNode, published_paths: set[str], read_text: Callable[[str], str | None]) -> None:
        """`read_text` returns the text of one of the blog's files, or None if there is no such file."""
        self.settings: dict[str, Any] = {}
        self.defaults: dict[str, Any] = {"from": "markdown"}
        self._root = root
        self._published_paths = published_paths
        self._read_text = read_text
        self._used_keys: set[str] = set()
        self._dropped: list[tuple[int, str]] = []
        self.favicon = self._take_text("website.favicon").lstrip("/")
        self._convert_identity()
        self._convert_navigation()
        self._convert_head_and_comments()
        self._convert_files()
        self._convert_defaults()
        self.settings = {key: value for key, value in self.settings.items() if value}

    def list_dropped_settings(self) -> list[tuple[int, str]]:
        """Return the line and the name of each setting that was not carried over."""
        return sorted([*self._dropped, *self._find_unused_keys(self._root, "")])

    def _find_unused_keys(self, node: YamlNode, prefix: str) -> Iterator[tuple[int, str]]:
        for name, child in node.value.items() if isinstance(node.value, dict) else ():
            key = prefix + name
            if key in _SECTION_KEYS:
                yield from self._find_unused_keys(child, f"{key}.")
            elif key not in self._used_keys and not _NEUTRAL_KEY.fullmatch(key):
                yield child.line, key

    def _take_nodes(self, *keys: str) -> list[YamlNode]:
        """Return the items under each of the dotted `keys`."""
        self._used_keys.update(keys)
        nodes = (self._root.get_child(*key.split(".")) for key in keys)
        return [item for node in nodes if node for item in node.list_items() if not item.is_empty]

    def _take_text(self, *keys: str) -> str:
        return next(filter(None, map(self._get_text, self._take_nodes(*keys))), "")

    def _get_text(self, node: YamlNode | None, *keys: str) -> str:
        """Return the text of `node`, or of the first of its `keys`, with `meta` shortcodes expanded and others
        removed.
        """
        if node and isinstance(node.value, dict):
            return next(filter(None, (self._get_text(node.get_child(key)) for key in keys)), "")
        if node is None or node.is_false() or not isinstance(node.value, str):
            return ""

        def expand_shortcode(match: re.Match[str]) -> str:
            value = self._root.get_child(*match[2].split(".")) if match[1] == "meta" else None
            return value.value if value and isinstance(value.value, str) else ""

        return re.sub(r"\{\{< *(\w+) +(.*?) *>\}\}", expand_shortcode, node.value).strip()

    def _convert_identity(self) -> None:
        self.settings["title"] = self._take_text("website.title", "website.navbar.title", "project.title", "title")
        self.settings["description"] = self._take_text("website.description", "description")
        self.settings["author"] = self._take_text("author", "author-meta")
        self.settings["languages"] = [normalize_language_tag(self._take_text("lang", "format.html.lang")) or "en"]
        for node in self._take_nodes("website.site-url"):
            url = self._get_text(node)
            try:
                self.settings["url"] = parse_site_url(url if "://" in url else f"https://{url}")
            except BuildError:
                self._dropped.append((node.line, "website.site-url"))

    def _convert_navigation(self) -> None:
        self.settings |= {"menu": [], "social": []}
        sides = (f"website.navbar.{side}" for side in ("left", "right", "tools"))
        for node in self._take_nodes(*sides, "website.sidebar.contents"):
            self._add_menu_entry(node)
        texts = []
        for footer in self._take_nodes("website.page-footer"):
            parts = [footer.get_child(side) for side in ("left", "center", "right")]
            for item in (item for part in [*filter(None, parts)] or [footer] for item in part.list_items()):
                target = self._get_text(item, "href") if isinstance(item.value, dict) else ""
                text = self._get_text(item, "text")
                if target and not text:
                    self._add_menu_entry(item)
                else:
                    texts.append(f"[{text}](<{target}>)" if target else text)
        footer_text = " · ".join(filter(None, texts))
        self.settings["footer"] = re.sub(r"(\(<?[^:()]*?)(/?index)?\.(?:qmd|md|ipynb)(?=>?\))", r"\1/", footer_text)

    def _add_menu_entry(self, node: YamlNode) -> None:
        children = node.get_child("menu") or node.get_child("contents")
        for child in children.list_items() if children else ():
            self._add_menu_entry(child)
        target = self._get_text(node, "href", "file", "url")
        title = self._get_text(node, "text", "section") if isinstance(node.value, dict) else ""
        path = posixpath.normpath(f"./{target}")
        stem = re.sub(r"\.(html|q?md|ipynb)$", "", path)
        candidates = (f"{name}{suffix}" for name in (stem, f"{stem}/index") for suffix in PAGE_SUFFIXES)
        page = next((candidate for candidate in candidates if candidate in self._published_paths), None)
        if target.startswith(("https://", "http://", "mailto:")):
            if node.get_child("icon") or not title:
                self.settings["social"].append(target)
            else:
                self.settings["menu"].append({"title": title, "url": target})
        elif target and page:
            if stem != "index" or title not in ("", self.settings["title"]):  # The site's title leads there.
                self.settings["menu"].append({"title": title, "url": page} if title else page)
        elif target and not path.endswith(PAGE_SUFFIXES) and self._read_text(path) is not None:
            self.settings["menu"].append({"title": title or posixpath.basename(path), "url": quote(path)})
            self.settings.setdefault("resources", []).append(path)
        elif target and not target.endswith(".xml"):  # The footer links to the feed.
            self._dropped.append((node.line, f"the menu entry '{target}'"))

    def _convert_head_and_comments(self) -> None:
        head = ""
        for node in self._take_nodes("website.google-analytics"):
            tracking_id = re.sub(r"[^\w-]", "", self._get_text(node, "tracking-id"))
            head += _ANALYTICS_SCRIPT.format(html.escape(tracking_id), json.dumps(tracking_id))
        for node in self._take_nodes("format.html.include-in-header", "include-in-header"):
            is_file = not node.get_child("text")
            text = self._read_text(self._get_text(node, "file")) if is_file else self._get_text(node, "text")
            head += text or ""
        self.settings["head"] = head
        for node in self._take_nodes("website.comments", "comments", "format.html.comments"):
            for provider, child in node.value.items() if isinstance(node.value, dict) else ():
                options = child.to_data() if isinstance(child.value, dict) else {}
                required_keys = {"giscus": {"repo", "repo-id", "category-id"}, "utterances": {"repo"}}.get(provider)
                if required_keys and options.keys() >= required_keys:
                    kept_keys = sorted(options.keys() & {*required_keys, "category", "mapping", "issue-term", "label"})
                    self.settings["comments"] = {"provider": provider} | {key: str(options[key]) for key in kept_keys}
                else:
                    self._dropped.append((child.line, f"comments.{provider}"))

    def _convert_files(self) -> None:
        def take_existing_files(*keys: str) -> Iterator[str]:
            for node in self._take_nodes(*keys):
                path = self._get_text(node, "image").lstrip("/")
                if path and self._read_text(path) is not None:
                    yield f"content/{path}"
                elif path not in ("", "true"):
                    self._dropped.append((node.line, f"{keys[0]}, because there is no file '{path}'"))

        self.settings["bibliography"] = list(take_existing_files("bibliography", "format.html.bibliography"))
        self.settings["csl"] = next(take_existing_files("csl", "format.html.csl"), "")
        self.settings["cover"] = next(
            take_existing_files("website.image", "website.open-graph", "website.twitter-card"), ""
        )
        patterns = map(self._get_text, self._take_nodes("project.resources", "resources", "format.html.resources"))
        self.settings.setdefault("resources", []).extend(filter(None, patterns))

    def _convert_includes(self, name: str, website_key: str) -> None:
        """Under `website_key`, an item may be Markdown too. Only the HTML files there are carried over."""
        items = [node.to_data() for node in self._take_nodes(name, f"format.html.{name}")]
        for node in self._take_nodes(website_key):
            path = self._get_text(node)
            if path.endswith(".html") and self._read_text(path) is not None:
                items.append(path)
            else:
                self._dropped.append((node.line, website_key))
        if items:
            self.defaults[name] = items

    def _convert_defaults(self) -> None:
        for prefix in ("", "execute.", "format.html."):
            for name in _DEFAULT_KEYS:
                for node in self._take_nodes(prefix + name)[:1]:
                    with suppress(BuildError):
                        self.defaults[name] = node.to_data() if node.to_text() else None
        self._convert_includes("include-before-body", "website.body-header")
        self._convert_includes("include-after-body", "website.body-footer")
        for node in self._take_nodes("execute.enabled"):
            self.defaults["execute"] = {"enabled": not node.is_false()}
