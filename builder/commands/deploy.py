"""`builder deploy`: publishing from the gh-pages branch."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from ghp_import import ghp_import

from builder.commands.build import run_build
from builder.config import load_config, parse_site_url
from builder.core.constants import MANIFEST_FILE, STATIC_DIRECTORY
from builder.core.diagnostics import BuildError, Diagnostic, Location
from builder.core.git import query_git
from builder.inputs.snapshot import InputSnapshot
from builder.pipeline.reporter import ConsoleReporter
from builder.pipeline.up_to_date import BuildOptions

_REMOTE = "origin"
_BRANCH = "gh-pages"
# ghp-import resets the branch that it is given, so it gets one of its own and the author's is left alone.
_WORK_BRANCH = "builder-deploy-in-progress"
_GITHUB_REMOTE = re.compile(r"(?:^|[@/])github\.com(?::\d+)?[:/]([\w.-]+)/([\w.-]+?)(?:\.git)?/?$")
_MAX_FILE_BYTES = 100 * 2**20
_MAX_SITE_BYTES = 10**9


def _run_git(*arguments: str, hint: str = "") -> str:
    process = subprocess.run(["git", *arguments], capture_output=True, encoding="utf-8", errors="replace")
    if process.returncode:
        raise BuildError(process.stderr.strip() or "it failed", hint, path=f"git {arguments[0]}")
    return process.stdout.strip()


def get_pages_url(remote_url: str) -> str | None:
    """Return the GitHub Pages URL of a repository, or None if it is not on GitHub."""
    match = _GITHUB_REMOTE.search(remote_url)
    if not match:
        return None
    host = f"{match[1].lower()}.github.io"
    return f"https://{host}/" if match[2].lower() == host else f"https://{host}/{match[2]}/"


def deploy_site(root: Path, reporter: ConsoleReporter) -> None:
    _run_git("remote", "get-url", _REMOTE, hint=f"The site needs a git repository with a remote named {_REMOTE}.")
    committer = _run_git("var", "GIT_COMMITTER_IDENT")
    if _run_git("branch", "--show-current") == _BRANCH:
        raise BuildError(
            "the site's sources are on this branch, and would be replaced", "Move them to main.", path=_BRANCH
        )
    published_commit = ""
    if _run_git("ls-remote", "--heads", _REMOTE, f"refs/heads/{_BRANCH}"):
        _run_git("fetch", "--quiet", _REMOTE, f"refs/heads/{_BRANCH}")
        published_commit = _run_git("rev-parse", "FETCH_HEAD")
    configured_url = load_config(InputSnapshot(root)).url
    domain = _find_custom_domain(root, configured_url, published_commit)

    with tempfile.TemporaryDirectory(prefix="builder-") as directory:
        output_directory = Path(directory).resolve()
        run_build(BuildOptions(root, output_directory, None if configured_url else _infer_url(domain)), reporter)
        (output_directory / MANIFEST_FILE).unlink()
        (output_directory / ".nojekyll").touch()
        if domain and not (output_directory / "CNAME").exists():
            (output_directory / "CNAME").write_bytes(f"{domain}\n".encode())
        _validate_github_limits(output_directory)
        has_pushed = _push_site(root, output_directory, published_commit, committer)
    reporter.print_message(f"Pushed to {_BRANCH}." if has_pushed else f"{_BRANCH} is up to date.", "green")


def _find_custom_domain(root: Path, configured_url: str, published_commit: str) -> str:
    own_file = root / STATIC_DIRECTORY / "CNAME"
    if own_file.is_file():
        return own_file.read_text(encoding="utf-8-sig").strip()
    published_domain = query_git(root, "show", f"{published_commit}:CNAME").strip() if published_commit else ""
    url = urlsplit(configured_url)
    # Under a path, the domain belongs to the user's own site, not to this project.
    if url.hostname and url.path == "/" and not url.hostname.endswith(".github.io"):
        return url.hostname
    return published_domain


def _infer_url(domain: str) -> str | None:
    if not domain:
        return get_pages_url(_run_git("config", f"remote.{_REMOTE}.url"))
    try:
        return parse_site_url(f"https://{domain}/")
    except BuildError:
        raise BuildError(f"'{domain}' is not a bare domain", path="CNAME") from None


def _validate_github_limits(output_directory: Path) -> None:
    sizes = {
        path.relative_to(output_directory).as_posix(): path.stat().st_size
        for path in output_directory.rglob("*")
        if path.is_file()
    }
    errors = []
    for name, size in sizes.items():
        if size > _MAX_FILE_BYTES:
            errors.append(Diagnostic(Location(name), "GitHub rejects a file over 100 MiB"))
        if re.search(r'^"|\n', name):  # ghp-import passes names to git unquoted.
            errors.append(Diagnostic(Location(repr(name)), "git cannot import this name", "Rename it."))
    if sum(sizes.values()) > _MAX_SITE_BYTES:
        errors.append(
            Diagnostic(
                Location(_BRANCH),
                f"the site has {sum(sizes.values()) / 10**9:.2f} GB, and GitHub Pages takes 1 GB at most",
            )
        )
    if errors:
        raise BuildError.from_diagnostics(errors)


@contextmanager
def _set_committer(identity: str) -> Iterator[None]:
    """ghp-import reads these variables or `user.name`, and knows neither `committer.name` nor git's defaults."""
    name, email = re.split(" ?[<>]", identity)[:2]
    old_environment = dict(os.environ)
    os.environ |= {"GIT_COMMITTER_NAME": name, "GIT_COMMITTER_EMAIL": email}
    try:
        yield
    finally:
        os.environ.clear()
        os.environ |= old_environment


def _push_site(root: Path, output_directory: Path, published_commit: str, committer: str) -> bool:
    """Commit the site on top of `published_commit`, and push it. Return False if nothing changed."""
    reference = f"refs/heads/{_WORK_BRANCH}"
    _run_git("update-ref", *([reference, published_commit] if published_commit else ["-d", reference]))
    try:
        source_commit = query_git(root, "rev-parse", "--short", "HEAD").strip()
        with _set_committer(committer):
            ghp_import(str(output_directory), branch=_WORK_BRANCH, mesg=f"Publish {source_commit or 'the site'}")
        if published_commit and _run_git("rev-parse", f"{published_commit}^{{tree}}") == _run_git(
            "rev-parse", f"{reference}^{{tree}}"
        ):
            return False
        _run_git("push", _REMOTE, f"{reference}:refs/heads/{_BRANCH}")
        return True
    finally:
        _run_git("update-ref", "-d", reference)
