"""The search index of one language, which the theme's `search.js` queries. docs/architecture.md has its format."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache, partial
from itertools import batched, chain

import msgspec
lazy from Stemmer import Stemmer

from builder.blog.model import OutputFile, Page
from builder.blog.output_files import GENERATED
from builder.core.hashing import compute_digest

_INDEX_DIRECTORY = "assets/search/"
_MIN_SEGMENT_SIZE = 32
_WORDS_PER_SHARD = 12_000
_MAX_SHARD_COUNT = 26
_METADATA_WEIGHT = 3
_MAX_WORD_LENGTH = 64

# The manifest passes these patterns to the browser, so they must mean the same in Python and in JavaScript.
# Thai, Lao, Myanmar, Khmer, kana and Han.
_UNSPACED_LETTERS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc\u3400-\u9fff"
# Spaces, punctuation and symbols. `\w` would not do: it excludes the vowel signs of Indic scripts.
_SEPARATORS = (
    r"\x00-/:-@\[-`{-\xbf×÷"
    "\u055c-\u055e\u0589\u05be\u060c\u061b\u061f\u06d4\u0964\u0965\u1361-\u1368"
    "\u2000-\u2bff\u3000-\u303f\u30fb\ufe00-\ufe6f\ufeff-\uff0f\uff1a-\uff20\ufffd\U0001f000-\U0001faff"
)
_LETTERS = f"[^{_SEPARATORS}{_UNSPACED_LETTERS}]+"
_JOINER = re.compile("[-._'’]")
# A word may be a compound, such as `k-means` or `np.linalg.solve`.
_WORD = re.compile(f"{_LETTERS}(?:{_JOINER.pattern}{_LETTERS})*")
_PLAIN_WORD = re.compile(f"[A-Za-z0-9][a-z0-9à-öø-ÿ]{{0,{_MAX_WORD_LENGTH - 1}}}")
"""A shortcut for most tokens."""
_UNSPACED_RUN = re.compile(f"[{_UNSPACED_LETTERS}]+")
_CAMEL_CASE_PART = re.compile("(?<=[a-z])[A-Z][a-z]+")

type TextLoader = Callable[[Page], str]


def create_search_files(
    language: str, pages: Iterable[Page], load_text: TextLoader
) -> Iterator[tuple[str, OutputFile]]:
    """Yield the path of each file of the index of `pages`, which may be in any language, with that file."""
    # Oldest first, so that a new post changes only the last segment.
    ordered_pages = sorted(pages, key=lambda page: (not page.summary.date, page.summary.date, page.summary.key))
    # An edit indexes one segment, and a query fetches from each, so both grow with the square root of the page count.
    segment_size = max(2 ** ((8 * len(ordered_pages)).bit_length() // 2), _MIN_SEGMENT_SIZE)
    segments = [_Segment(batch, load_text) for batch in batched(ordered_pages, segment_size, strict=False)]
    manifest = _encode_manifest(language, segments)
    for segment in segments:
        slow_group = segment.digest if len(segment.shard_names) > 1 else ""
        for index, name in enumerate(segment.shard_names):
            content = partial(segment.encode_shard, index)
            yield _INDEX_DIRECTORY + name, OutputFile(GENERATED, partial(str, name), content, slow_group)
    for page in ordered_pages:
        name = _get_text_name(page)
        yield _INDEX_DIRECTORY + name, OutputFile(GENERATED, partial(str, name), partial(_encode_text, page, load_text))
    yield (
        f"{_INDEX_DIRECTORY}{language}.json",
        OutputFile(GENERATED, partial(compute_digest, manifest), partial(bytes, manifest)),
    )


def _split_words(text: str) -> Iterator[str]:
    return chain.from_iterable(map(_analyze_token, text.split()))


@lru_cache(maxsize=2**15)
def _analyze_token(token: str) -> Sequence[str]:
    """Return the words that find `token`, which has no spaces.

    A compound is found by its parts and by those joined, and an unspaced script by each overlapping pair of letters.
    """
    token = unicodedata.normalize("NFKC", token).strip(".,;:()")
    if _PLAIN_WORD.fullmatch(token):
        return (token.lower(),)
    words = [part.lower() for part in _CAMEL_CASE_PART.findall(token)]
    for compound in _WORD.findall(token.lower()):
        parts = _JOINER.split(compound)
        joined = "".join(parts)
        words += parts if len(parts) == 1 or joined.isdigit() else [*parts, joined]
    for run in _UNSPACED_RUN.findall(token):
        words += (run[index : index + 2] for index in range(len(run)))
    return [word for word in words if len(word) <= _MAX_WORD_LENGTH]


class _Segment:
    """The inverted index of a few pages. An edit makes only its own segment again."""

    def __init__(self, pages: Sequence[Page], load_text: TextLoader) -> None:
        self.pages = pages
        self._load_text = load_text
        word_count = sum(page.article.word_count for page in pages)
        shard_count = min(word_count // _WORDS_PER_SHARD + 1, _MAX_SHARD_COUNT)
        inputs = [
            (page.summary.url, page.summary.language, _get_metadata_text(page), page.article.text_digest)
            for page in pages
        ]
        self.digest = compute_digest(repr((inputs, shard_count)))[:16]
        self.shard_names = [f"{self.digest}-{index}.json" for index in range(shard_count)]

    def encode_shard(self, index: int) -> bytes:
        return self._shards[index]

    @cached_property
    def _shards(self) -> list[bytes]:
        shards: list[list[object]] = [[] for _ in self.shard_names]

        @cache
        def get_shard(initial: str) -> list[object]:
            return shards[ord(unicodedata.normalize("NFD", initial)[0]) % len(shards)]

        for language in dict.fromkeys(page.summary.language for page in self.pages):
            postings = self._collect_postings(language)
            words = sorted(postings)
            for word, stem in zip(words, _stem_words(words, language), strict=True):
                entry = (word, stem, postings[word])
                shard = get_shard(word[0])
                shard.append(entry)
                # The Arabic stemmer removes prefixes too.
                if stem and stem[0] != word[0] and get_shard(stem[0]) is not shard:
                    get_shard(stem[0]).append(entry)
        return [msgspec.json.encode(shard) for shard in shards]

    def _collect_postings(self, language: str) -> dict[str, list[int]]:
        """Return, for each word of the pages in `language`, the index of each page with it and its count there."""
        postings: dict[str, list[int]] = defaultdict(list)
        for index, page in enumerate(self.pages):
            if page.summary.language == language:
                text = " ".join([self._load_text(page), *[_get_metadata_text(page)] * _METADATA_WEIGHT])
                for word, count in Counter(_split_words(text)).items():
                    postings[word] += index, count
        return postings


def _stem_words(words: list[str], language: str) -> list[str]:
    """Return the Snowball stem of each word, or `words` if Snowball lacks `language`."""
    code = language.partition("-")[0].lower()
    try:
        stemmer = Stemmer("no" if code in ("nb", "nn") else code, maxCacheSize=0)
    except KeyError:
        return words
    return list(stemmer.stemWords(words))


def _get_lead_text(page: Page) -> str:
    return f"{page.summary.subtitle.text} {page.summary.description.text}"


def _get_metadata_text(page: Page) -> str:
    return " ".join((page.summary.title.text, _get_lead_text(page), *page.summary.tags))


def _get_text_name(page: Page) -> str:
    return f"{compute_digest(_get_lead_text(page) + page.article.text_digest)[:16]}.json"


def _encode_text(page: Page, load_text: TextLoader) -> bytes:
    return _encode_json(f"{_get_lead_text(page)} {load_text(page)}".strip())


def _encode_manifest(language: str, segments: list[_Segment]) -> bytes:
    def describe_page(page: Page) -> dict[str, object]:
        summary = page.summary
        fields = {"url": summary.url, "title": summary.title.text, "wordCount": page.article.word_count + 1}
        return (
            fields
            | {"text": _get_text_name(page)}
            | ({"language": summary.language} if summary.language != language else {})
        )

    return _encode_json(
        {
            "wordPattern": _WORD.pattern,
            "unspacedRunPattern": _UNSPACED_RUN.pattern,
            "segments": [
                {"shards": segment.shard_names, "pages": list(map(describe_page, segment.pages))}
                for segment in segments
            ],
        }
    )


def _encode_json(value: object) -> bytes:
    """No markup is left in it, in case a host serves it as HTML."""
    return msgspec.json.encode(value).replace(b"<", rb"\u003c")
