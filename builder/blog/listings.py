"""The site in one language: its lists of posts, tags and playlists."""

import math
import posixpath
from collections import Counter, defaultdict
from pathlib import PurePosixPath

from builder.blog.collation import get_sort_key
from builder.blog.model import Listing, Page, PageGroup, PagesByKey, PageSummary, PlaylistPosition
from builder.blog.urls import get_page_url, get_tag_slug
from builder.config import Config
from builder.core.constants import CONTENT_DIRECTORY
from builder.render.model import InlineHtml
from builder.render.text import escape

_POSTS_PER_PAGE = 20
_POSTS_ON_HOME_PAGE = 8
_NEARBY_PAGE_LINKS = 2
_RELATED_POST_COUNT = 3
_RELATED_SEARCH_RADIUS = 6
_ARCHIVE_KEY = "posts/archive"


def to_inline_html(text: str) -> InlineHtml:
    return InlineHtml(escape(text), text)


def get_playlist_key(key: str) -> str:
    """Return the key of the playlist that the page `key` is a part of, or ""."""
    if key.startswith("playlists/") and key.count("/") > 1:
        return "/".join(key.split("/", 2)[:2])
    return ""


class LanguageIndex:
    """Has each post in this language, or else as it was first written."""

    def __init__(
        self, language: str, posts: PagesByKey, draft_keys: set[str], config: Config, strings: dict[str, str]
    ) -> None:
        self.language = language
        self.pages = {key: versions.get(language) or next(iter(versions.values())) for key, versions in posts.items()}
        self.listings: dict[str, Listing] = {}
        self._config = config
        self.strings = strings
        self._summaries = {key: page.summary for key, page in self.pages.items()}
        dated = [(summary.date, summary.order or 0, key) for key, summary in self._summaries.items() if summary.date]
        self.posts = [self._summaries[key] for _, _, key in sorted(dated, reverse=True)]
        undated = sorted(
            (summary for summary in self._summaries.values() if not summary.date), key=self._get_reading_order
        )

        self._tags: dict[str, PageGroup] = {}
        self._playlists: dict[str, PageGroup] = {}
        self._part_indexes: dict[str, int] = {}
        self._tagged_keys: dict[str, list[str]] = {}
        self._positions: dict[str, dict[str, int]] = {}
        self._add_tags([*self.posts, *undated])
        self._add_playlists(draft_keys)
        self._add_post_lists()
        self.loose_pages = [
            item for item in undated if item.key and item.key not in self.listings and not get_playlist_key(item.key)
        ]
        for key, page in self.pages.items():
            if page.settings.listing is not None and key and key not in self.listings:
                members = [item for item in (*self.posts, *undated) if _is_listed(self.pages[item.key], page)]
                self._paginate("posts", key, page.summary.title, members)
        self.listings[""] = Listing(
            "home",
            InlineHtml(),
            tuple(self.posts[:_POSTS_ON_HOME_PAGE]),
            tuple(self.loose_pages),
            tuple(self._playlists.values()),
            next=self.get_url("posts") if len(self.posts) > _POSTS_ON_HOME_PAGE else None,
        )

    def get_url(self, key: str) -> str:
        return get_page_url(key, self.language, self._config.languages)

    def get_tag_groups(self, summary: PageSummary) -> tuple[PageGroup, ...]:
        """The groups have no count, or every post with a tag would change when another gains it."""
        slugs = dict.fromkeys(map(get_tag_slug, summary.tags))
        return tuple(PageGroup(self._tags[slug].title, self._tags[slug].url) for slug in slugs)

    def get_playlist(self, key: str) -> PageGroup | None:
        return self._playlists.get(get_playlist_key(key))

    def get_playlist_position(self, key: str) -> PlaylistPosition | None:
        playlist = self.get_playlist(key)
        if playlist is None:
            return None
        parts = self.listings[get_playlist_key(key)].posts
        index = self._part_indexes[key]
        previous = parts[index - 1] if index else None
        following = parts[index + 1] if index + 1 < len(parts) else None
        return PlaylistPosition(playlist, index + 1, previous, following)

    def find_related_posts(self, summary: PageSummary) -> tuple[PageSummary, ...]:
        """Return the posts that share the rarest tags, and then those that are nearest in time."""
        if not summary.date:
            return ()
        scores = Counter[str]()
        for slug in ("", *map(get_tag_slug, summary.tags)):
            keys = self._tagged_keys[slug]
            if slug not in self._positions:
                self._positions[slug] = {key: index for index, key in enumerate(keys)}
            position = self._positions[slug][summary.key]
            weight = 1_000_000 // len(keys) + _RELATED_SEARCH_RADIUS if slug else _RELATED_SEARCH_RADIUS + 1
            for index in range(
                max(position - _RELATED_SEARCH_RADIUS, 0), min(position + _RELATED_SEARCH_RADIUS + 1, len(keys))
            ):
                scores[keys[index]] += weight - abs(index - position)
        position_in_playlist = self.get_playlist_position(summary.key)
        neighbors = (position_in_playlist.previous, position_in_playlist.next) if position_in_playlist else ()
        shown_keys = {summary.key, *(neighbor.key for neighbor in neighbors if neighbor)}
        keys = [key for key, _ in scores.most_common() if key not in shown_keys and self._summaries[key].date]
        return tuple(self._summaries[key] for key in keys[:_RELATED_POST_COUNT])

    def _get_reading_order(self, summary: PageSummary) -> tuple[float, float, tuple[str, str]]:
        order = math.inf if summary.order is None else summary.order
        return order, summary.date.timestamp() if summary.date else math.inf, get_sort_key(summary.key, self.language)

    def _add_tags(self, summaries: list[PageSummary]) -> None:
        members: dict[str, dict[str, PageSummary]] = defaultdict(dict)
        names = {}
        for summary in summaries:
            for tag in summary.tags:
                names[get_tag_slug(tag)] = tag
                members[get_tag_slug(tag)][summary.key] = summary
        for tag, name in self._config.tags.items():
            if get_tag_slug(tag) in names and (isinstance(name, str) or self.language in name):
                names[get_tag_slug(tag)] = self._config.localize_text(name, self.language)
        for slug in sorted(members, key=lambda slug: get_sort_key(names[slug], self.language)):
            self._tags[slug] = PageGroup(to_inline_html(names[slug]), self.get_url(f"tags/{slug}"), len(members[slug]))
            self._paginate("tag", f"tags/{slug}", self._tags[slug].title, list(members[slug].values()))
        self._tagged_keys = {slug: list(tagged) for slug, tagged in members.items()} | {
            "": [post.key for post in self.posts]
        }
        if members:
            self.listings["tags"] = Listing(
                "tags", to_inline_html(self.strings["tags"]), groups=tuple(self._tags.values())
            )

    def _add_playlists(self, draft_keys: set[str]) -> None:
        members: dict[str, list[PageSummary]] = defaultdict(list)
        for key, summary in self._summaries.items():
            playlist_key = get_playlist_key(key)
            if playlist_key and playlist_key not in draft_keys:
                members[playlist_key].append(summary)

        def get_order(key: str) -> tuple[float, float, tuple[str, str]]:
            return (
                self._get_reading_order(self._summaries[key])
                if key in self._summaries
                else (math.inf, math.inf, (key, key))
            )

        for key in sorted(members, key=get_order):
            parts = tuple(sorted(members[key], key=self._get_reading_order))
            introduction = self._summaries.get(key)
            title = (
                introduction.title
                if introduction
                else to_inline_html(key.partition("/")[2].replace("-", " ").capitalize())
            )
            description = introduction.description if introduction else InlineHtml()
            self._playlists[key] = PageGroup(title, self.get_url(key), len(parts), description)
            self.listings[key] = Listing("playlist", title, parts)
            self._part_indexes |= {part.key: index for index, part in enumerate(parts)}
        if members:
            title = to_inline_html(self.strings["playlists"])
            self.listings["playlists"] = Listing("playlists", title, groups=tuple(self._playlists.values()))

    def _add_post_lists(self) -> None:
        if not self.posts:
            return
        archive_url = None
        if _ARCHIVE_KEY not in self.pages:
            archive_url = self.get_url(_ARCHIVE_KEY)
            self.listings[_ARCHIVE_KEY] = Listing("archive", to_inline_html(self.strings["archive"]), tuple(self.posts))
        self._paginate("posts", "posts", to_inline_html(self.strings["posts"]), self.posts, archive_url)

    def _paginate(
        self, kind: str, key: str, title: InlineHtml, posts: list[PageSummary], archive_url: str | None = None
    ) -> None:
        page_count = max(math.ceil(len(posts) / _POSTS_PER_PAGE), 1)
        keys = [key, *(f"{key}/page/{number}" for number in range(2, page_count + 1))]
        urls = {number: self.get_url(page_key) for number, page_key in enumerate(keys, 1)}
        for number, page_key in enumerate(keys, 1):
            linked_numbers = {1, page_count, *range(number - _NEARBY_PAGE_LINKS, number + _NEARBY_PAGE_LINKS + 1)}
            self.listings[page_key] = Listing(
                kind,
                title,
                tuple(posts[(number - 1) * _POSTS_PER_PAGE : number * _POSTS_PER_PAGE]),
                number=number,
                count=page_count,
                previous=urls.get(number - 1),
                next=urls.get(number + 1),
                page_links=tuple((other, urls[other]) for other in sorted(linked_numbers) if other in urls),
                archive=archive_url,
            )


def _is_listed(page: Page, listing_page: Page) -> bool:
    """Return whether the paths under `listing:` in the front matter of `listing_page` include `page`."""
    is_listed = False
    for pattern in listing_page.settings.listing or ():
        path = pattern.removeprefix("!")
        base = CONTENT_DIRECTORY if path.startswith("/") else posixpath.dirname(listing_page.source)
        path = posixpath.normpath(f"{base}/{path}")
        candidates = (path, f"{path}/**", f"{posixpath.dirname(path)}/**/{posixpath.basename(path)}")
        if any(map(PurePosixPath(page.source).full_match, candidates)):
            is_listed = not pattern.startswith("!")
    return is_listed and page is not listing_page
