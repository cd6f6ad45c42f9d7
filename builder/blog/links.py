"""Resolves each page's links, and gives its body with those links in place."""

import itertools
import posixpath
import re
from dataclasses import dataclass, field
from functools import partial

import msgspec

from builder.blog.files import FilePublisher
from builder.blog.frames import encode_frames
from builder.blog.images import ImageInfo, ImagePublisher, ImageSource
from builder.blog.model import Image, OutputFile, Page
from builder.blog.output_files import GENERATED, OutputFileRegistry
from builder.blog.resolver import LinkResolver
from builder.blog.urls import get_relative_root
from builder.core.diagnostics import BuildError, Diagnostic
from builder.core.hashing import compute_digest
from builder.render import links
from builder.render.model import ArticleLink, Body
from builder.render.text import escape
from builder.storage.store import Store

_BODY_DECODER = msgspec.msgpack.Decoder(Body)
_PLOT = re.compile(
    r'(?s)<svg class="plot[^"]*" role="img" aria-label="([^"]*)"( viewBox="[^"]*")'
    r'( width="\d+" height="\d+")[^<>]*>(.*?</svg>)'
)
_PLOT_FILE_STYLE = "background:#fff;color:#1f2328;font-family:system-ui,sans-serif"
_SHAREABLE_SUFFIXES = (".jpg", ".jpeg", ".png")
_MIN_SHARED_WIDTH = 200


@dataclass
class PageLinks:
    """The resolved links of one page. Each is known by its target as written, and whether it is an image's source."""

    urls: dict[tuple[str, bool], str] = field(default_factory=dict)
    images: dict[str, tuple[ImageInfo, tuple[tuple[str, int], ...]]] = field(default_factory=dict)
    """The size of each image, and the variants of a photo."""
    cover: Image | None = None
    """The cover, or else the first photo."""
    thumbnail: Image | None = None
    errors: list[Diagnostic] = field(default_factory=list)


class BodyLinker:
    def __init__(
        self,
        registry: OutputFileRegistry,
        resolver: LinkResolver,
        files: FilePublisher,
        images: ImagePublisher,
        blobs: Store,
    ) -> None:
        self._registry = registry
        self._resolver = resolver
        self._files = files
        self._images = images
        self._blobs = blobs
        self._linked_pages: dict[str, PageLinks] = {}

    def load_body(self, page: Page) -> Body:
        return _BODY_DECODER.decode(self._blobs.get_required(page.article.body_name))

    def link_page(self, page: Page) -> PageLinks:
        """Resolve the page's links, and publish the files that they lead to. Only the first call does any work."""
        if page.source in self._linked_pages:
            return self._linked_pages[page.source]
        result = PageLinks()
        sources: dict[str, ImageSource] = {}
        article_links = [link for link in page.article.links if not link.target.startswith(links.FRAMES_SCHEME)]
        cover = page.settings.cover
        for link in article_links:
            self._add_link(link, page, page.source, result, sources)
        if cover and links.is_internal(cover):
            location = page.settings.locations["cover"]
            self._add_link(ArticleLink(cover, True, location), page, location.path, result, sources)
        for link in article_links:
            if link.is_image and link.target in sources:
                source = sources[link.target]
                result.images[link.target] = self._images.get_info(source), self._images.publish_photo_variants(source)
        self._add_frames(page, result)
        self._choose_pictures(page, result, sources)
        if page.settings.resources:
            self._files.publish_resources(
                page.settings.resources, posixpath.dirname(page.settings.locations["resources"].path)
            )
        self._linked_pages[page.source] = result
        return result

    def _add_link(
        self, link: ArticleLink, page: Page, written_in: str, result: PageLinks, sources: dict[str, ImageSource]
    ) -> None:
        key = (link.target, link.is_image)
        asset_name = link.target.removeprefix(links.ASSET_SCHEME)
        try:
            if asset_name in page.article.assets:
                result.urls[key] = self._files.publish_asset(asset_name)
                sources[link.target] = self._files.get_asset_source(asset_name)
            elif link.target.startswith(links.LIBRARY_SCHEME):
                result.urls[key] = self._files.publish_library(link.target.removeprefix(links.LIBRARY_SCHEME))
            else:
                target = self._resolver.resolve_link(link.target, page, written_in, is_image=link.is_image)
                self._files.publish_target(target)
                result.urls[key] = target.url
                if link.is_image and target.source:
                    sources[link.target] = self._files.get_image_source(target.source)
        except BuildError as error:
            result.errors.append(error.to_diagnostic(link.location))

    def _add_frames(self, page: Page, result: PageLinks) -> None:
        targets = [link.target for link in page.article.links if link.target.startswith(links.FRAMES_SCHEME)]
        for target in targets:
            name = compute_digest(repr((page.article.body_name, page.summary.url, target, result.urls, result.images)))
            result.urls[target, False] = f"assets/cells/{name}.json"
            self._registry.add_file(
                result.urls[target, False],
                OutputFile(GENERATED, partial(str, name), partial(self._encode_frames, page, target)),
            )

    def _encode_frames(self, page: Page, target: str) -> bytes:
        explorer = self.load_body(page).explorers[int(target.removeprefix(links.FRAMES_SCHEME))]
        root = get_relative_root(page.summary.url)
        return encode_frames([self.rewrite_html(page, frame, root) for frame in explorer.frames], explorer.values)

    def _choose_pictures(self, page: Page, result: PageLinks, sources: dict[str, ImageSource]) -> None:
        cover = page.settings.cover
        picture = cover or page.article.first_image
        if cover and not links.is_internal(cover):
            result.cover = result.thumbnail = Image(cover)
        elif picture == links.FIRST_FIGURE:
            result.thumbnail = Image(self.publish_figure(page, 0))
        elif picture in sources and (picture, True) in result.urls:
            result.thumbnail = Image(self._images.publish_thumbnail(sources[picture]) or result.urls[picture, True])
        for target in [cover] if cover else list(result.images):
            info = self._images.get_info(sources[target]) if target in sources else ImageInfo()
            url = result.urls.get((target, True), "")
            if url and (cover or (url.lower().endswith(_SHAREABLE_SUFFIXES) and info.width >= _MIN_SHARED_WIDTH)):
                result.cover = Image(url, info.width or None, info.height or None)
                break

    def publish_figure(self, page: Page, index: int) -> str:
        """Publish one of the page's inline figures as a file, and return its URL."""

        def extract_figure() -> bytes:
            plot = next(itertools.islice(_PLOT.finditer(self.load_body(page).html), index, None), None)
            attributes, content = (plot[2] + plot[3], plot[4]) if plot else ("", "</svg>")
            attributes += f' style="{_PLOT_FILE_STYLE}" stroke-linejoin="round"'
            return f'<svg xmlns="http://www.w3.org/2000/svg"{attributes}>{content}'.encode()

        # The name stays the same when the page changes, so that old feed entries keep their pictures.
        url = f"assets/figures/{compute_digest(page.summary.url)[:12]}-{index + 1}.svg"
        self._registry.add_file(url, OutputFile(GENERATED, partial(str, page.article.body_name), extract_figure))
        return url

    def get_cache_key_inputs(self, page: Page) -> object:
        """Return everything that `rewrite_html` depends on for the page's body."""
        page_links = self.link_page(page)
        return page.article.body_name, list(page_links.urls.values()), page_links.images

    def rewrite_html(self, page: Page, html: str, root: str, own_url: str = "") -> str:
        """Return `html` with links from `root`.

        For HTML that is shown elsewhere, `own_url` precedes links within the page.
        """
        page_links = self.link_page(page)
        if not page_links.urls and not own_url and "<img" not in html:
            return html

        def rewrite_link(link: str, is_image: bool) -> str:
            url = page_links.urls.get((link, is_image))
            if url is None:
                return own_url + link
            return own_url + url[url.find("#") :] if link.startswith("#") else root + url

        def finish_image(tag: str, link: str) -> str:
            info, variants = page_links.images.get(link, (ImageInfo(), ()))
            added = "" if re.search(r"(?i)\sloading=", tag) else ' loading="lazy"'
            if info.width and not re.search(r"(?i)\s(width|height)=", tag):
                added += f' width="{info.width}" height="{info.height}"'
            if variants and not re.search(r"(?i)\ssrcset=", tag):
                sources = ", ".join(f"{escape(root)}{url} {width}w" for url, width in variants)
                added += f' srcset="{sources}" sizes="(max-width: 720px) 100vw, 720px"'
            return f"{tag[:4]}{added}{tag[4:]}"

        return links.rewrite_links(html, rewrite_link, finish_image)

    def create_feed_html(self, page: Page, site_url: str) -> str:
        """Return the body with absolute links, and with each figure as an image, because feed readers drop inline
        SVG.
        """
        html = self.rewrite_html(page, self.load_body(page).html, site_url, site_url + page.summary.url)
        indexes = itertools.count()
        return _PLOT.sub(
            lambda plot: (
                f'<img src="{escape(site_url)}{self.publish_figure(page, next(indexes))}" alt="{plot[1]}"{plot[3]}>'
            ),
            html,
        )
