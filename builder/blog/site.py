"""The assemble stage: every file of the site, each made only when its content is needed."""

import posixpath
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, urlsplit

import msgspec

from builder.blog.contexts import ContextFactory
from builder.blog.feeds import FEED_LENGTH, create_feed, get_last_change
from builder.blog.files import FilePublisher
from builder.blog.images import ImageInfo, ImagePublisher
from builder.blog.links import BodyLinker
from builder.blog.listings import LanguageIndex
from builder.blog.menus import create_menu
from builder.blog.model import OutputFile, Page, PagesByKey, TemplateContext
from builder.blog.output_files import GENERATED, OutputFileRegistry
from builder.blog.redirects import get_redirect_path, normalize_site_path
from builder.blog.resolver import LinkResolver, UnpublishedPages
from builder.blog.search import create_search_files
from builder.blog.sitemap import SitemapEntry, create_sitemap
from builder.blog.theme import Theme
from builder.blog.urls import get_relative_root, url_to_path
from builder.config import Config
from builder.core.constants import CONTENT_DIRECTORY
from builder.core.diagnostics import BuildError, Diagnostic
from builder.core.hashing import compute_digest
from builder.inputs.snapshot import InputSnapshot
from builder.render.model import InlineHtml
from builder.storage.memo import MemoCache
from builder.storage.store import Store

if TYPE_CHECKING:
    from builder.blog.templates import Templates


class SiteResources(NamedTuple):
    """What a site is assembled from, besides its pages."""

    config: Config
    theme: Theme
    load_templates: Callable[[], Templates]
    snapshot: InputSnapshot
    blobs: Store
    derived_files: Store
    image_infos: MemoCache[ImageInfo]


class Site:
    """`files` starts with the pages and static files. `publish_linked_files` adds the files that those need."""

    def __init__(self, pages: list[Page], unpublished: UnpublishedPages, resources: SiteResources) -> None:
        """Each post's original comes first in `pages`."""
        config = resources.config
        self.pages = pages
        self._config = config
        self._load_templates = resources.load_templates
        self._registry = OutputFileRegistry()
        self.files = self._registry.files
        self._posts: PagesByKey = {}
        for page in pages:
            self._posts.setdefault(page.summary.key, {})[page.summary.language] = page
        self._shared_digest = compute_digest(msgspec.json.encode((config, resources.theme.digest)))

        self.images = ImagePublisher(self._registry, resources.image_infos, resources.derived_files)
        resolver = LinkResolver(resources.snapshot, config, self._posts, self.files, unpublished)
        self.file_publisher = FilePublisher(resources.snapshot, self._registry, resolver, self.images, resources.blobs)
        self._linker = BodyLinker(self._registry, resolver, self.file_publisher, self.images, resources.blobs)
        self._indexes = {
            language: LanguageIndex(
                language, self._posts, unpublished.draft_keys, config, resources.theme.get_strings(language)
            )
            for language in config.languages
        }
        unpublished_keys = unpublished.draft_keys | unpublished.failed_keys
        menus = {language: create_menu(index, config, unpublished_keys) for language, index in self._indexes.items()}
        self._contexts = ContextFactory(
            config,
            resources.theme,
            self._posts,
            self._indexes,
            menus,
            self._registry,
            resolver,
            self.file_publisher,
            self.images,
            self._linker,
        )

        self._errors = self.file_publisher.publish_static_files()
        self._feed_pages: list[Page] = []
        self._page_keys: list[tuple[str, str]] = []
        for index in self._indexes.values():
            self._add_pages(index)
            self._add_feed(index)
        for url, content in resources.theme.assets.values():
            self._registry.add_file(
                url,
                OutputFile(
                    GENERATED, partial(str, url), content if isinstance(content, str) else partial(bytes, content)
                ),
            )
        for page in pages:
            self._add_redirects(page)
        self._add_not_found_pages()
        if config.url:
            self._add_file(
                "sitemap.xml",
                GENERATED,
                self._list_sitemap_entries,
                lambda: create_sitemap(config.url, self._list_sitemap_entries()),
            )

    def publish_linked_files(self, check_cancelled: Callable[[], None] = lambda: None) -> list[Diagnostic]:
        """Resolve every link, and add the files that pages need to `files`. Return all of the site's errors."""
        errors = list(self._errors)
        for page in self.pages:
            check_cancelled()
            errors += self._linker.link_page(page).errors
        for page in self._feed_pages:
            for index in range(page.article.figure_count):
                self._linker.publish_figure(page, index)
        for language, key in self._page_keys:
            check_cancelled()
            try:
                self._contexts.get_page_context(language, key)
            except BuildError as error:
                errors += error.diagnostics
        self._add_search_indexes()
        self.file_publisher.publish_resources(self._config.resources, CONTENT_DIRECTORY)
        return [*errors, *self._registry.find_conflicts()]

    def find_link_errors(self, keys: set[str]) -> list[Diagnostic]:
        """Resolve the links of the posts `keys` alone, and return their errors."""
        return [
            error
            for key in keys
            for page in self._posts.get(key, {}).values()
            for error in self._linker.link_page(page).errors
        ]

    def _add_file(
        self,
        path: str,
        source_description: str,
        get_inputs: Callable[[], Any],
        create_content: Callable[[], bytes],
        *,
        is_redirect: bool = False,
    ) -> None:
        def get_key() -> str:
            return compute_digest(msgspec.json.encode((self._shared_digest, get_inputs())))

        self._registry.add_file(path, OutputFile(source_description, get_key, create_content, is_redirect=is_redirect))

    def _add_pages(self, index: LanguageIndex) -> None:
        language = index.language
        sources = {key: versions[language].source for key, versions in self._posts.items() if language in versions}
        for key in sources | index.listings:
            path = url_to_path(index.get_url(key))
            if key not in sources and index.listings[key].kind == "archive" and path in self.files:
                continue
            self._page_keys.append((language, key))
            self._add_file(
                path,
                sources.get(key, GENERATED),
                partial(self._get_page_inputs, language, key),
                partial(self._render_page, language, key),
            )

    def _add_search_indexes(self) -> None:
        for language, index in self._indexes.items():
            files = create_search_files(language, index.pages.values(), lambda page: self._linker.load_body(page).text)
            for path, file in files:
                self._registry.add_file(path, file)

    def _add_feed(self, index: LanguageIndex) -> None:
        config = self._config
        pages = [index.pages[post.key] for post in index.posts if post.language == index.language][:FEED_LENGTH]
        if not pages or not config.url:
            return
        self._feed_pages += pages
        paths = [f"{index.get_url('')}feed.xml"]
        if index.language == config.languages[0]:
            try:
                paths += [normalize_site_path(alias, alias) for alias in config.feed_aliases]
            except BuildError as error:
                self._errors.append(error.to_diagnostic(config.locate_setting("feed-aliases")))

        def render_feed() -> bytes:
            entries = [(page.summary, self._linker.create_feed_html(page, config.url)) for page in pages]
            return create_feed(config, index.language, index.get_url(""), entries)

        for path in paths:
            self._add_file(
                path,
                GENERATED,
                lambda: [(page.summary, self._linker.get_cache_key_inputs(page)) for page in pages],
                render_feed,
            )

    def _add_redirects(self, page: Page) -> None:
        aliases = dict.fromkeys(page.settings.aliases, "aliases")
        if page.settings.slug:
            directory = posixpath.dirname(url_to_path(page.summary.url).removesuffix("/index.html"))
            aliases[f"/{directory}/{page.settings.slug}"] = "slug"
        if page.settings.output_file:
            aliases[f"{page.settings.output_file.removesuffix('.html')}.html"] = "output_file"
        elif self._config.html_aliases and "/index." not in page.source:
            aliases.setdefault(f"/{page.summary.url.removesuffix('/')}.html", "")
        for alias, field_name in aliases.items():
            location = page.settings.locations.get(field_name, page.source)
            try:
                path = get_redirect_path(alias, page, self._config.languages)
            except BuildError as error:
                if field_name == "aliases":
                    self._errors.append(error.to_diagnostic(page.settings.locations["aliases"]))
                continue
            if path == url_to_path(page.summary.url) or (
                field_name != "aliases" and (path in self.files or path == "404.html")
            ):
                continue
            render = partial(
                self._render_template,
                "redirect.html",
                page.summary.language,
                get_relative_root(quote(path)),
                {"page": page.summary},
            )
            self._add_file(path, str(location), partial(tuple, [page.summary]), render, is_redirect=True)

    def _add_not_found_pages(self) -> None:
        """A host serves only the one at the root. That one loads the one for the language in the URL."""
        if "404.html" in self.files:
            return
        for language, index in self._indexes.items():
            path = f"{index.get_url('')}404.html"
            if path not in self.files:
                self._add_file(
                    path,
                    GENERATED,
                    partial(self._contexts.create_not_found_context, language),
                    partial(self._render_not_found_page, language),
                )

    def _list_sitemap_entries(self) -> list[list[SitemapEntry]]:
        pages = {"": [SitemapEntry(language, index.get_url(""), "") for language, index in self._indexes.items()]}
        for key, versions in self._posts.items():
            summaries = [versions[language].summary for language in self._config.languages if language in versions]
            pages.setdefault(
                key,
                [
                    SitemapEntry(
                        item.language, item.url, str(get_last_change(item).date()) if item.date or item.updated else ""
                    )
                    for item in summaries
                ],
            )
        return list(pages.values())

    def _get_page_inputs(self, language: str, key: str) -> object:
        page = self._posts.get(key, {}).get(language)
        return self._contexts.get_page_context(language, key), page and self._linker.get_cache_key_inputs(page)

    def _render_page(self, language: str, key: str) -> bytes:
        context = self._contexts.get_page_context(language, key)
        page = self._posts.get(key, {}).get(language)
        root = get_relative_root(context.url)
        variables = _to_variables(context)
        if page:
            body = self._linker.load_body(page)
            variables |= {
                "body": InlineHtml(self._linker.rewrite_html(page, body.html, root)),
                "contents": body.contents,
            }
        return self._render_template("list.html" if context.listing else "page.html", language, root, variables)

    def _render_not_found_page(self, language: str) -> bytes:
        """It is shown at whatever URL was not found, so its links cannot be relative."""
        variables = _to_variables(self._contexts.create_not_found_context(language))
        return self._render_template("404.html", language, urlsplit(self._config.url).path or "/", variables)

    def _render_template(self, name: str, language: str, root: str, variables: dict[str, Any]) -> bytes:
        return self._load_templates().render_template(name, self._config, language, root, variables)


def _to_variables(context: TemplateContext) -> dict[str, Any]:
    return msgspec.structs.asdict(context) | {"body": InlineHtml(), "contents": ()}
