"""`builder serve`."""

import errno
import socket
import threading
from pathlib import Path

import uvicorn

from builder.core.constants import OUTPUT_DIRECTORY
from builder.execute.pool import WorkerPool
from builder.pipeline.reporter import ConsoleReporter
from builder.pipeline.session import open_session
from builder.pipeline.up_to_date import BuildOptions
from builder.preview.app import create_app
from builder.preview.rebuilder import Rebuilder
from builder.preview.state import PreviewState
from builder.preview.watcher import watch_site

_HOST = "127.0.0.1"


def serve_site(root: Path, port: int, reporter: ConsoleReporter) -> None:
    """Preview the site at `root` until the process is interrupted."""
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        raise OSError(f"port {port} is in use, perhaps by another preview. Choose another with --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    url = f"http://{_HOST}:{listener.getsockname()[1]}/"
    options = BuildOptions(root, root / OUTPUT_DIRECTORY, url, includes_drafts=True)
    state = PreviewState(root)
    server = uvicorn.Server(uvicorn.Config(create_app(state), log_level="error", lifespan="off", ws="none"))
    pool = WorkerPool(root, options.worker_count, is_persistent=True)
    with watch_site(root) as changes, open_session(options, reporter, "serve", pool=pool) as session:
        threading.Thread(target=server.run, args=[[listener]], daemon=True).start()
        reporter.print_message(f"Previewing at {url} (Ctrl-C stops it).", "green")
        try:
            Rebuilder(session, state, changes).run_forever()
        except KeyboardInterrupt:
            reporter.end_progress()
            reporter.print_message("Stopped.")
        finally:
            state.close()
