"""Makes a page of the site from a rendered version."""

from builder.blog.model import Page, PageSummary
from builder.blog.urls import get_page_url
from builder.config import Config
from builder.render.model import Article
from builder.source.model import Author, PostVersion

_WORDS_PER_MINUTE = 200


def create_page(key: str, version: PostVersion, article: Article, config: Config) -> Page:
    settings = version.front_matter
    authors = settings.authors
    if not authors and config.author:
        authors = (Author(config.author),)
    summary = PageSummary(
        key=key,
        language=version.language,
        url=get_page_url(key, version.language, config.languages),
        title=article.title,
        subtitle=article.subtitle,
        description=article.description,
        excerpt=article.excerpt,
        date=settings.date,
        updated=settings.updated,
        author=", ".join(author.name for author in authors),
        authors=authors,
        tags=settings.tags,
        order=settings.order,
        draft=settings.draft,
        minutes=max(round(article.word_count / _WORDS_PER_MINUTE), 1),
        meta=settings.extra,
    )
    return Page(summary, version.path, article, settings)
