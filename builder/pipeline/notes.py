"""The lines that tell an author what a successful build left out or did differently."""

from collections.abc import Iterator, Sequence

from builder.blog.site import Site
from builder.core.constants import CONTENT_DIRECTORY
from builder.core.text import format_count
from builder.pipeline.session import BuildContext
from builder.pipeline.stages import PageBuildResult
from builder.pipeline.up_to_date import BuildOptions
from builder.source.discovery import has_page_name, is_notebook

_MAX_NAMES = 5


def _format_names(names: Sequence[str]) -> str:
    rest = f" and {len(names) - _MAX_NAMES:,} more" if len(names) > _MAX_NAMES else ""
    return ", ".join(names[:_MAX_NAMES]) + rest


def list_scheduled_notes(result: PageBuildResult, options: BuildOptions) -> list[str]:
    if options.includes_drafts:
        return []
    return [f"{file.path} is held back until {date}." for file, date in result.loaded.scheduled_pages]


def list_notes(result: PageBuildResult, site: Site, context: BuildContext, options: BuildOptions) -> Iterator[str]:
    config = context.config
    yield from list_scheduled_notes(result, options)
    if site.file_publisher.skipped_dotfiles:
        yield f"Hidden files are left out: {', '.join(dict.fromkeys(site.file_publisher.skipped_dotfiles))}."
    if not config.notebooks:
        count = sum(
            is_notebook(path) and has_page_name(path) for path in context.snapshot.walk_files(CONTENT_DIRECTORY)
        )
        if count:
            yield f'Left out: {format_count(count, "notebook")}. To publish, set notebooks = "execute" or "saved".'
    saved_count = sum(any(version.saved_outputs for version in post.versions) for post in result.loaded.posts)
    if saved_count:
        yield f"Shown with saved outputs: {format_count(saved_count, 'post')}."
    if result.execution.pending_sources:
        pending_count = len(result.execution.pending_sources)
        yield f"Shown without outputs, because of --no-execute: {format_count(pending_count, 'post')}."
    if result.execution.untraced_sources:
        names = _format_names(result.execution.untraced_sources)
        yield f"Reads cannot be traced here, so these run in every build until they list their inputs: {names}."
    if not config.url:
        yield "No url is set, so feeds, the sitemap, canonical links and link previews' images are left out."
    for language in config.languages:
        if not context.theme.has_strings_for(language):
            yield f"The interface is in English for '{language}'; add templates/strings/{language}.toml."
