"""Where this copy of builder came from, so that a workflow can install the same one. It is never a name on PyPI."""

import base64
import hashlib
import io
import json
import zipfile
from importlib.metadata import Distribution, distribution
from pathlib import Path
from typing import NamedTuple

from builder.blog.theme import BUILT_IN_DIRECTORY
from builder.inputs.installation import PACKAGE_DIRECTORY


class InstallSource(NamedTuple):
    requirement: str
    wheel: bytes | None = None
    """If this is set, `requirement` is the path that it must have in the site."""


def find_install_source() -> InstallSource:
    installed = distribution("blog-builder")
    record = json.loads(installed.read_text("direct_url.json") or "{}")  # As PEP 610 specifies it.
    url = record.get("url", "")
    subdirectory = f"#subdirectory={record['subdirectory']}" if "subdirectory" in record else ""
    if "vcs_info" in record:
        return InstallSource(f"{record['vcs_info']['vcs']}+{url}@{record['vcs_info']['commit_id']}{subdirectory}")
    if url.startswith(("https:", "http:")):
        return InstallSource(url + subdirectory)
    if url.endswith(".whl") and Path.from_uri(url).is_file():
        return InstallSource(f"./vendor/{Path.from_uri(url).name}", Path.from_uri(url).read_bytes())
    return InstallSource(f"./vendor/blog_builder-{installed.version}-py3-none-any.whl", _build_wheel(installed))


def _build_wheel(installed: Distribution) -> bytes:
    """Return a wheel of the running code, for an install from a directory, which GitHub cannot reach."""
    files = {
        f"{prefix}/{path.relative_to(directory).as_posix()}": path.read_bytes()
        for prefix, directory in (("builder", PACKAGE_DIRECTORY), ("builder/theme", BUILT_IN_DIRECTORY))
        for path in sorted(Path(directory).rglob("*"))
        if path.is_file() and path.suffix != ".pyc"
    }
    metadata_directory = f"blog_builder-{installed.version}.dist-info"
    for name in ("METADATA", "WHEEL", "entry_points.txt"):
        files[f"{metadata_directory}/{name}"] = (installed.read_text(name) or "").encode()
    rows = []
    for name, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        rows.append(f"{name},sha256={digest},{len(data)}\n")
    files[f"{metadata_directory}/RECORD"] = "".join([*rows, f"{metadata_directory}/RECORD,,\n"]).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, data in files.items():
            wheel.writestr(name, data)
    return buffer.getvalue()
