"""Renders the theme's Jinja templates."""

import re
import traceback
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import jinja2
from markupsafe import Markup
lazy from markdown_it import MarkdownIt

from builder.blog.theme import Theme
from builder.blog.urls import get_language_root
from builder.config import Config
from builder.core.diagnostics import BuildError
from builder.core.files import read_stat_signature
from builder.core.hashing import compute_digest
from builder.render.links import is_internal, rewrite_links
from builder.render.locale import get_locale
from builder.render.model import InlineHtml

# The name of each service, and the icon in icons.html, by a pattern for its URLs.
_SERVICES = {
    r"^mailto:": ("E-mail", "mail"),
    r"//(www\.)?github\.com/": ("GitHub", "github"),
    r"//(www\.)?gitlab\.com/": ("GitLab", "code"),
    r"linkedin\.com/": ("LinkedIn", "linkedin"),
    r"//(www\.)?(x|twitter)\.com/": ("X", "x"),
    r"//bsky\.app/": ("Bluesky", "bluesky"),
    r"youtube\.com/": ("YouTube", "video"),
    r"//orcid\.org/": ("ORCID", "scholar"),
    r"//scholar\.google\.": ("Google Scholar", "scholar"),
    r"mastodon|//(?!medium)[^/]+/@\w+/?$": ("Mastodon", "mastodon"),
}


def _finalize_value(value: object) -> object:
    return Markup(value.html) if isinstance(value, InlineHtml) else value


def _describe_service(url: str) -> dict[str, str]:
    matches = (service for pattern, service in _SERVICES.items() if re.search(pattern, url))
    name, icon = next(matches, (urlsplit(url).netloc.removeprefix("www.") or url, "link"))
    return {"url": url, "name": name, "icon": icon}


@cache
def _render_footer(text: str, root: str) -> Markup:
    html = MarkdownIt().renderInline(text) if text else ""
    return Markup(rewrite_links(html, lambda link, _: link if link.startswith("#") else root + link.lstrip("/")))


def _create_bytecode_cache() -> jinja2.BytecodeCache | None:
    """Compiled templates are code, so they go to Jinja's private directory, not to the site's cache.

    Jinja checks each entry against its source. The name covers what else the code depends on.
    """
    version = compute_digest(read_stat_signature(__file__) + read_stat_signature(jinja2.__file__))[:12]
    try:
        return jinja2.FileSystemBytecodeCache(pattern=f"builder-{version}-%s.cache")
    except RuntimeError:  # Another user owns that directory.
        return None


class _Strings:
    """Interface strings as attributes, so that a string's name cannot clash with a dict's methods."""

    def __init__(self, strings: dict[str, str]) -> None:
        vars(self).update(strings)


class Templates:
    def __init__(self, theme: Theme) -> None:
        self.theme = theme
        self._paths = theme.files | {f"theme/{name}": path for name, path in theme.built_in_files.items()}
        self._environment = jinja2.Environment(
            loader=jinja2.FunctionLoader(self._load_template),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            finalize=_finalize_value,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
            bytecode_cache=_create_bytecode_cache(),
        )
        self._environment.globals |= {
            "locale_for": get_locale,
            "strings_for": lambda language: _Strings(theme.get_strings(language)),
            "service_for": _describe_service,
        }

    def _load_template(self, name: str) -> tuple[str, str, None] | None:
        if name not in self._paths:
            return None
        return self.theme.read_text(self._paths[name]), self._paths[name], None

    def compile_templates(self) -> None:
        for name in self.theme.files:
            if name.endswith(".html"):
                with suppress(jinja2.TemplateError, BuildError):  # Reported when the template is used.
                    self._environment.get_template(name)

    def render_template(self, name: str, config: Config, language: str, root: str, variables: dict[str, Any]) -> bytes:
        """Return the page for the template `name`. `root` is the URL of the site's root from that page."""

        def link_to_asset(asset_name: str) -> str:
            if asset_name not in self.theme.assets:
                raise LookupError(f"there is no templates/assets/{asset_name}")
            return root + self.theme.assets[asset_name].url

        site = {
            "title": config.localize_text(config.title, language),
            "description": config.localize_text(config.description, language),
            "author": config.author,
            "url": config.url,
            "languages": config.languages,
            "homes": {other: get_language_root(other, config.languages) for other in config.languages},
            "social": config.social,
            "footer": _render_footer(config.localize_text(config.footer, language), root),
            "head": Markup(config.head),
            "comments": config.comments,
        }
        variables = variables | {
            "site": site,
            "root": root,
            "asset": link_to_asset,
            "link": lambda url: root + url if not url or is_internal(url) else url,
            "language": language,
            "locale": get_locale(language),
            "t": _Strings(self.theme.get_strings(language)),
        }
        try:
            return self._environment.get_template(name).render(variables).encode()
        except BuildError:
            raise
        except jinja2.TemplateSyntaxError as error:
            raise BuildError(error.message or "", path=error.filename or name, line=error.lineno) from None
        except Exception as error:
            raise self._locate_error(error) from None

    def _locate_error(self, error: Exception) -> Exception:
        frames = [
            frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in self._paths.values()
        ]
        if not frames:
            return error
        message = (
            f"there is no template {error}"
            if isinstance(error, jinja2.TemplateNotFound)
            else f"{type(error).__name__}: {error}"
        )
        hint = 'To build on the theme\'s own file, extend "theme/NAME".' if isinstance(error, RecursionError) else ""
        return BuildError(message, hint, path=frames[-1].filename, line=frames[-1].lineno or 0)
