"""The command line. Each command imports its module only when it runs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
lazy import logging

import click

from builder.commands.invocation import find_site_root, report_failures
from builder.core.constants import OUTPUT_DIRECTORY
from builder.core.diagnostics import BuildError
from builder.pipeline.up_to_date import BuildOptions
lazy from builder.commands.build import run_build
lazy from builder.commands.check import check_site
lazy from builder.commands.deploy import deploy_site
lazy from builder.commands.import_blog import import_blog
lazy from builder.commands.init import create_site
lazy from builder.commands.new import create_post
lazy from builder.commands.serve import serve_site
lazy from builder.commands.translate import create_translation
lazy from builder.config import parse_site_url


def _parse_url_option(_context: click.Context, _parameter: click.Parameter, url: str | None) -> str | None:
    try:
        return parse_site_url(url) if url else None
    except BuildError as error:
        raise click.BadParameter(f"{error.diagnostics[0].message}. {error.diagnostics[0].hint}") from None


def _enable_logging(context: click.Context, _parameter: click.Parameter, is_verbose: bool) -> None:
    context.meta["is_verbose"] = is_verbose
    if is_verbose:
        logging.basicConfig(format="%(message)s")
        logging.getLogger("builder").setLevel(logging.INFO)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="blog-builder", prog_name="builder")
def main() -> None:
    """Turns Markdown posts and notebooks with Python in them into a static, multilingual blog.

    \b
    Examples:
      builder init notes    start a site in notes/
      builder import blog   or start one from an existing blog
      builder serve         preview it as you write
      builder build         write it to site/
    """


def _add_command(name: str) -> Callable[[Callable[..., Any]], click.Command]:
    """Return a decorator that adds a command with the options that all commands have."""
    add_verbose = click.option(
        "--verbose",
        is_flag=True,
        expose_value=False,
        callback=_enable_logging,
        help="Log details, such as each post's dependencies.",
    )
    return lambda function: add_verbose(main.command(name)(function))


@_add_command("build")
@click.option("--url", metavar="URL", callback=_parse_url_option, help="The site's URL, instead of the url setting.")
@click.option("--out", metavar="DIR", type=Path, default=OUTPUT_DIRECTORY, help="Where to write. Default: site.")
@click.option("--drafts", is_flag=True, help="Include drafts, and posts dated in the future.")
@click.option("--fresh", is_flag=True, help="Ignore the cache. Frozen results still count.")
@click.option("--no-execute", is_flag=True, help="Run nothing. A post with no current result shows only its code.")
@click.option("--jobs", metavar="N", type=click.IntRange(min=1), help="Posts to run at once. Default: one a core.")
def handle_build(url: str | None, out: Path, drafts: bool, fresh: bool, no_execute: bool, jobs: int | None) -> None:
    """Builds the site, and says what ran and why.

    \b
    Example:
      builder build --url https://user.github.io/blog/
    """
    with report_failures() as reporter:
        options = BuildOptions(find_site_root(), out.resolve(), url, drafts, fresh, jobs, can_execute=not no_execute)
        run_build(options, reporter, is_verbose=click.get_current_context().meta["is_verbose"])


@_add_command("serve")
@click.option("--port", metavar="N", type=click.IntRange(0, 65535), default=8000, help="Default: 8000; 0 picks one.")
def handle_serve(port: int) -> None:
    """Previews the site as you edit it, drafts included.

    \b
    Example:
      builder serve --port 8080
    """
    with report_failures() as reporter:
        serve_site(find_site_root(), port, reporter)


@_add_command("check")
def handle_check() -> None:
    """Checks that the site builds and its numbers repeat.

    Runs each unfrozen post twice without the cache. Lists missing and outdated translations, unused labels and
    missing alt texts. Writes nothing.

    \b
    Example:
      builder check && git push
    """
    with report_failures() as reporter:
        check_site(find_site_root(), reporter)


@_add_command("init")
@click.argument("directory", metavar="[DIR]", type=Path, default=".")
def handle_init(directory: Path) -> None:
    """Starts a small site, with its GitHub Pages workflow.

    \b
    Example:
      builder init notes
    """
    with report_failures() as reporter:
        create_site(directory, reporter)


@_add_command("import")
@click.argument("source", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("directory", metavar="[DIR]", type=Path, default=".")
def handle_import(source: Path, directory: Path) -> None:
    """Makes a site from a Quarto project, or from a directory of Markdown files and notebooks.

    It changes nothing in SOURCE, and runs none of its code.

    \b
    Example:
      builder import ~/old-blog notes
    """
    with report_failures() as reporter:
        import_blog(source.resolve(), directory.resolve(), reporter)


@_add_command("new")
@click.argument("path")
@click.option(
    "--from",
    "notebook_path",
    metavar="NOTEBOOK",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A Jupyter notebook to start from.",
)
def handle_new(path: str, notebook_path: Path | None) -> None:
    """Starts a draft post.

    \b
    Examples:
      builder new posts/tides
      builder new posts/tides --from tides.ipynb
    """
    with report_failures() as reporter:
        create_post(find_site_root(), path, notebook_path, reporter)


@_add_command("translate")
@click.argument("path")
@click.argument("language", metavar="LANG")
def handle_translate(path: str, language: str) -> None:
    """Starts a draft translation of a post.

    \b
    Example:
      builder translate content/posts/tides.en.md pt
    """
    with report_failures() as reporter:
        create_translation(find_site_root(), path, language, reporter)


@_add_command("deploy")
def handle_deploy() -> None:
    """Builds the site and pushes it to the gh-pages branch.

    \b
    Example:
      builder check && builder deploy
    """
    with report_failures() as reporter:
        deploy_site(find_site_root(), reporter)
