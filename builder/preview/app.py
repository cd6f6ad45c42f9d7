"""The preview's web application. It serves only what is in the site's own list of files."""

import asyncio
import json
import mimetypes
import time
from collections.abc import AsyncIterator
from functools import partial
from html import escape
from pathlib import Path
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, RedirectResponse, Response, StreamingResponse
from starlette.routing import Route

from builder.blog.site import Site
from builder.core.diagnostics import BuildError, Diagnostic
from builder.preview.state import PreviewState
from builder.storage.store import CacheCorruptionError

_NO_STORE = {"Cache-Control": "no-store"}
_EMPTY_PAGE = '<!doctype html><meta charset="utf-8"><title>Preview</title><body>{}</body>'
_FIRST_BUILD_TIMEOUT_SECONDS = 20
_MAX_SHOWN_ERRORS = 50
# Python's own table, and not the system's: on Windows, the registry may say that a script is plain text.
_MEDIA_TYPES = mimetypes.MimeTypes(filenames=()).types_map[True] | {".js": "text/javascript", ".woff2": "font/woff2"}
_PANEL_STYLE = (
    "position:fixed;inset:auto 0 0;z-index:9;max-height:60vh;overflow:auto;padding:1em;"
    "background:#3b0d14;color:#fff;font:14px/1.5 monospace;direction:ltr"
)


def _get_media_type(path: str) -> str:
    return _MEDIA_TYPES.get(Path(path).suffix.lower(), "application/octet-stream")


class _PreviewEndpoints:
    def __init__(self, state: PreviewState) -> None:
        self._state = state

    def get_file(self, request: Request) -> Response:
        state = self._state
        path = request.path_params["path"]
        if not path or path.endswith("/"):
            path += "index.html"
        if path.endswith(".html"):
            state.active_page_path = path
        state.is_ready.wait(_FIRST_BUILD_TIMEOUT_SECONDS)
        version = state.compute_version(path)
        site = state.site
        try:
            if site:
                return self._respond_from_site(site, path, version)
            return self._create_live_page(
                _EMPTY_PAGE.format("" if state.errors else "Building…"), path, version, state.errors, 503
            )
        except BuildError as error:
            return self._create_live_page(_EMPTY_PAGE.format(""), path, version, error.diagnostics, 500)
        except CacheCorruptionError:
            state.is_cache_corrupt.set()
            return self._create_live_page(_EMPTY_PAGE.format("Building…"), path, "", [], 503)

    def _respond_from_site(self, site: Site, path: str, version: str) -> Response:
        if f"{path}/index.html" in site.files:
            return RedirectResponse(quote(f"/{path}/"), 302)
        if path not in site.files and not path.endswith("index.html"):
            site.publish_linked_files()
        status = 200 if path in site.files else 404
        served_path = path if status == 200 else "404.html"
        content = site.files[served_path].content
        media_type = _get_media_type(served_path)
        if isinstance(content, str):
            return FileResponse(content, status, _NO_STORE, media_type)
        if media_type == "text/html":
            return self._create_live_page(content().decode(), path, version, self._state.errors, status)
        return Response(content(), headers=_NO_STORE, media_type=media_type)

    def _create_live_page(self, html: str, path: str, version: str, errors: list[Diagnostic], status: int) -> Response:
        """Add the script that keeps the page current, and a panel with `errors`."""
        attributes = f'data-path="{escape(path)}" data-version="{version}"'
        addition = f'<script type="module" src="/.preview/reload.js" {attributes}></script>'
        if errors:
            text = escape("\n\n".join(error.format_report(self._state.root) for error in errors[:_MAX_SHOWN_ERRORS]))
            addition += (
                f'<details id="builder-errors" role="alert" open style="{_PANEL_STYLE}">'
                f"<summary>The build has errors</summary>"
                f'<pre style="white-space:pre-wrap;font:inherit;padding:0">{text}</pre></details>'
            )
        before, closing, after = html.rpartition("</body>")
        return HTMLResponse(before + addition + closing + after if closing else html + addition, status, _NO_STORE)

    async def stream_events(self, request: Request) -> Response:
        return StreamingResponse(
            self._generate_events(request.query_params.get("path", "")),
            headers=_NO_STORE,
            media_type="text/event-stream",
        )

    async def _generate_events(self, path: str) -> AsyncIterator[str]:
        """Yield the page's version and run status now, and whenever the state changes."""
        state = self._state
        state.active_page_path = path
        has_changed = asyncio.Event()
        listener = partial(asyncio.get_running_loop().call_soon_threadsafe, has_changed.set)
        state.listeners.add(listener)
        try:
            while True:
                has_changed.clear()
                status = state.run_statuses.get(path)
                message = {
                    "version": await run_in_threadpool(state.compute_version, path),
                    "running": status
                    and {"description": status.description, "seconds": time.time() - status.start_time},
                }
                yield f"retry: 300\ndata: {json.dumps(message)}\n\n"
                await has_changed.wait()
        finally:
            state.listeners.discard(listener)


def _get_script(_request: Request) -> Response:
    return FileResponse(Path(__file__).with_name("reload.js"), media_type="text/javascript")


def create_app(state: PreviewState) -> Starlette:
    endpoints = _PreviewEndpoints(state)
    routes = [
        Route("/.preview/events", endpoints.stream_events),
        Route("/.preview/reload.js", _get_script),
        Route("/{path:path}", endpoints.get_file),
    ]
    # Any other host name would be a foreign site that points its own at this machine.
    return Starlette(
        routes=routes, middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])]
    )
