"""Computes the variables that a template sees for one page."""

import posixpath
from contextlib import suppress
from functools import partial
from urllib.parse import urlsplit

from msgspec.structs import replace

from builder.blog.files import FilePublisher
from builder.blog.images import ImagePublisher
from builder.blog.links import BodyLinker
from builder.blog.listings import LanguageIndex, to_inline_html
from builder.blog.model import Image, Page, PageGroup, PagesByKey, PageSummary, TemplateContext
from builder.blog.output_files import GENERATED, OutputFileRegistry
from builder.blog.resolver import LinkResolver
from builder.blog.share_cards import CARD_HEIGHT, CARD_WIDTH, draw_share_card
from builder.blog.theme import Theme
from builder.config import Config
from builder.core.constants import CONTENT_DIRECTORY, STATIC_DIRECTORY
from builder.core.diagnostics import BuildError
from builder.core.hashing import compute_digest
from builder.render.links import is_internal
from builder.render.model import InlineHtml
from builder.source.model import Link

_FAVICON_NAMES = ("favicon.svg", "favicon.png", "favicon.ico", "favicon.jpg")


class ContextFactory:
    """Creating a context publishes the images that it refers to."""

    def __init__(
        self,
        config: Config,
        theme: Theme,
        posts: PagesByKey,
        indexes: dict[str, LanguageIndex],
        menus: dict[str, tuple[PageGroup, ...]],
        registry: OutputFileRegistry,
        resolver: LinkResolver,
        files: FilePublisher,
        images: ImagePublisher,
        linker: BodyLinker,
    ) -> None:
        self._config = config
        self._theme = theme
        self._posts = posts
        self._indexes = indexes
        self._menus = menus
        self._registry = registry
        self._resolver = resolver
        self._files = files
        self._images = images
        self._linker = linker
        self._contexts: dict[tuple[str, str], TemplateContext] = {}

    def get_page_context(self, language: str, key: str) -> TemplateContext:
        """Return the context of the page or the list with `key`."""
        if (language, key) not in self._contexts:
            self._contexts[language, key] = self._create_page_context(self._indexes[language], key)
        return self._contexts[language, key]

    def create_not_found_context(self, language: str) -> TemplateContext:
        title = to_inline_html(self._theme.get_strings(language)["not_found"])
        return self._create_base_context(language, f"{self._indexes[language].get_url('')}404.html", title, {})

    def _create_base_context(
        self, language: str, url: str, title: InlineHtml, translations: dict[str, str]
    ) -> TemplateContext:
        files = self._registry.files
        return TemplateContext(
            language=language,
            url=url,
            title=title,
            description=InlineHtml(),
            menu=self._menus[language],
            translations=translations,
            has_search=bool(self._posts),
            has_feed=f"{self._indexes[language].get_url('')}feed.xml" in files,
            favicon=next((name for name in _FAVICON_NAMES if name in files), self._theme.assets["favicon.svg"].url),
        )

    def _create_page_context(self, index: LanguageIndex, key: str) -> TemplateContext:
        versions = self._posts.get(key, {})
        page = versions.get(index.language)
        listing = index.listings.get(key)
        translations = {
            language: other.get_url(key)
            for language, other in self._indexes.items()
            if key in other.listings or language in versions
        }
        title = page.summary.title if page else index.listings[key].title
        context = self._create_base_context(index.language, index.get_url(key), title, translations)
        if listing and listing.kind != "archive":
            listing = replace(listing, posts=tuple(self._complete_summary(post, index) for post in listing.posts))
        context = replace(context, listing=listing, cover=self._get_cover(page, index.language))
        if page is None:
            return context

        position = index.get_playlist_position(key)
        if position:
            previous, following = (part and self._add_translations(part) for part in (position.previous, position.next))
            position = replace(position, previous=previous, next=following)
        is_about_page = page.settings.about is not None
        return replace(
            context,
            page=page.summary,
            description=page.summary.description,
            place=position,
            tags=index.get_tag_groups(page.summary),
            related=tuple(replace(post, excerpt="", minutes=0) for post in index.find_related_posts(page.summary)),
            about=self._resolve_about_links(page) if is_about_page else None,
            portrait=self._linker.link_page(page).thumbnail if is_about_page and page.settings.cover else None,
            has_comments=bool(self._config.comments and page.summary.date and page.settings.comments),
            has_explorer="explorer.js" in page.article.scripts,
            scripts=tuple(name for name in page.article.scripts if name != "explorer.js"),
        )

    def _add_translations(self, summary: PageSummary) -> PageSummary:
        translations = {language: page.summary.url for language, page in self._posts[summary.key].items()}
        return replace(summary, translations=translations, excerpt="")

    def _complete_summary(self, summary: PageSummary, index: LanguageIndex) -> PageSummary:
        thumbnail = self._linker.link_page(index.pages[summary.key]).thumbnail
        return replace(
            summary,
            thumbnail=thumbnail,
            tag_groups=index.get_tag_groups(summary),
            playlist=index.get_playlist(summary.key),
        )

    def _resolve_about_links(self, page: Page) -> tuple[Link, ...]:
        links = []
        for link in page.settings.about or ():
            url = link.url
            if is_internal(url):
                try:
                    target = self._resolver.resolve_link(url, page, page.source, is_image=False)
                except BuildError as error:
                    raise BuildError.from_diagnostics([error.to_diagnostic(page.settings.locations["about"])]) from None
                self._files.publish_target(target)
                url = target.url
            links.append(Link(link.title, url))
        return tuple(links)

    def _get_cover(self, page: Page | None, language: str) -> Image | None:
        """Return the image for sharing the page, with an absolute URL."""
        cover = self._linker.link_page(page).cover if page else None
        if cover is None and self._config.cover not in ("", "auto"):
            cover = self._publish_site_cover()
        if cover is None and self._config.url:
            cover = self._publish_share_card(page, language)
        if cover and is_internal(cover.url):
            return replace(cover, url=self._config.url + cover.url)
        return cover

    def _publish_site_cover(self) -> Image:
        name = self._config.cover
        if not is_internal(name):
            return Image(name)
        candidates = (
            posixpath.normpath(f"./{directory}/{name}") for directory in ("", STATIC_DIRECTORY, CONTENT_DIRECTORY)
        )
        for file in filter(None, map(self._resolver.find_file, candidates)):
            with suppress(BuildError):
                target = self._resolver.link_to_file(file, name, is_image=True)
                self._files.publish_target(target)
                info = self._images.get_info(self._files.get_image_source(file))
                return Image(target.url, info.width or None, info.height or None)
        error = BuildError(f"cover: there is no file '{name}' under {STATIC_DIRECTORY}/ or {CONTENT_DIRECTORY}/")
        raise BuildError.from_diagnostics([error.to_diagnostic(self._config.locate_setting("cover"))])

    def _publish_share_card(self, page: Page | None, language: str) -> Image:
        config = self._config
        site_title = config.localize_text(config.title, language)
        texts = (site_title, config.localize_text(config.description, language))
        if config.cover == "auto" and page and page.summary.title.text:
            texts = (page.summary.title.text, site_title)
        host = urlsplit(config.url).hostname or ""
        name = f"card-{compute_digest(repr((texts, host)))[:16]}.png"
        self._registry.add_file(
            f"assets/images/{name}",
            self._images.create_cached_file(name, GENERATED, partial(draw_share_card, *texts, host)),
        )
        return Image(f"assets/images/{name}", CARD_WIDTH, CARD_HEIGHT)
