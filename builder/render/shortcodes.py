"""The shortcodes that stand for an element, such as `video` and `kbd`."""

import re
from collections.abc import Callable
from urllib.parse import quote

from markdown_it.token import Token

from builder.core.diagnostics import Diagnostic
from builder.render.context import RenderContext
from builder.render.figures import render_media
from builder.render.text import escape, format_attributes

type ShortcodeRule = Callable[[list[str], dict[str, str], RenderContext], str]

_PLAYERS = {
    r"https?://(?:www\.|m\.)?(?:youtu\.be/|youtube(?:-nocookie)?\.com/"
    r"(?:embed/|shorts/|live/|watch\?(?:.*&)?v=))([\w-]+)": "https://www.youtube-nocookie.com/embed/{}",
    r"https?://(?:www\.|player\.)?vimeo\.com/(?:video/)?(\d+)": "https://player.vimeo.com/video/{}",
}


def _render_video(arguments: list[str], options: dict[str, str], context: RenderContext) -> str:
    source = options.get("src") or "".join(arguments[:1])
    title = options.get("title") or options.get("aria-label") or context.strings["video"]
    for pattern, player in _PLAYERS.items():
        match = re.match(pattern, source)
        if match:
            query = f"?start={options['start']}" if options.get("start", "").isdigit() else ""
            attributes = format_attributes({"src": player.format(match[1]) + query, "title": title})
            return f'<iframe class="video"{attributes} loading="lazy" allowfullscreen></iframe>'
    html = render_media(source, title, {side: options[side] for side in ("width", "height") if side in options})
    if not html.startswith(("<video", "<audio")):
        context.report_error(f"'{source}' is not a video file, or a YouTube or Vimeo URL")
    context.link_lines.setdefault(source, context.line)
    return html


def _create_embed_rule(url_template: str) -> ShortcodeRule:
    """Return the rule for a shortcode of the social-embeds extension that takes the id of a video."""

    def render_embed(arguments: list[str], options: dict[str, str], context: RenderContext) -> str:
        return _render_video([url_template.format(options.get("id") or "".join(arguments[:1]))], options, context)

    return render_embed


def _render_tweet(arguments: list[str], options: dict[str, str], _context: RenderContext) -> str:
    """The extension fetches the text in each build. A link needs no network, and contacts no other host."""
    user, status = ["i", *arguments][-2:] if arguments else ("i", "")
    url = escape(f"x.com/{quote(options.get('user', user))}/status/{quote(options.get('id', status))}")
    return f'<a href="https://{url}">{url}</a>'


def _render_pdf(arguments: list[str], options: dict[str, str], context: RenderContext) -> str:
    source = arguments[0] if arguments else options.get("file", "")
    context.link_lines.setdefault(source, context.line)
    return f'{render_media(source, "", {})} <a href="{escape(source)}">{escape(source.rpartition("/")[2])}</a>'


def _render_keys(arguments: list[str], options: dict[str, str], _context: RenderContext) -> str:
    keys = [f"<kbd>{escape(key)}</kbd>" for key in arguments]
    return ", ".join(keys + [f"<kbd>{escape(key)}</kbd> ({escape(system)})" for system, key in options.items()])


def _render_icon(arguments: list[str], _options: dict[str, str], context: RenderContext) -> str:
    """Quarto's icon extensions only decorate, unless the icon is all that a link has."""
    context.warnings.append(Diagnostic(context.location, "icon shortcodes have no effect"))
    ends_link = context.next_token is not None and context.next_token.type == "link_close"
    return escape(arguments[-1]) if ends_link and arguments else ""


# In a page from Hugo, these are template tags like any other.
_EXTENSION_SHORTCODES: dict[str, ShortcodeRule] = {
    "youtube": _create_embed_rule("https://youtu.be/{}"),
    "vimeo": _create_embed_rule("https://vimeo.com/{}"),
    "tweet": _render_tweet,
    "pdf": _render_pdf,
}
_SHORTCODES: dict[str, ShortcodeRule] = {
    "video": _render_video,
    "kbd": _render_keys,
    **dict.fromkeys(("fa", "ai", "bi", "iconify"), _render_icon),
    "pagebreak": lambda *_: '<span class="page-break"></span>',
}


def render_shortcode(token: Token, context: RenderContext) -> str:
    name = token.meta["name"]
    rules = _SHORTCODES | _EXTENSION_SHORTCODES if context.version.source.is_pandoc else _SHORTCODES
    if name in rules:
        return rules[name](token.meta["arguments"], token.meta["options"], context)
    if name == "include":
        context.report_error("an include shortcode must be alone on its line")
    else:
        context.report_error(
            f"the shortcode '{name}' is not supported", "Use a cell or plain HTML, or put it in backticks."
        )
    return ""
