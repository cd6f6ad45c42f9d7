"""Content hashes."""

import hashlib
import io

DIGEST_LENGTH = 32


def compute_digest(data: bytes | str) -> str:
    """Return a truncated SHA-256 of `data`. Frozen results store these, so the algorithm is fixed."""
    if isinstance(data, str):
        data = data.encode(errors="surrogatepass")
    return hashlib.sha256(data).hexdigest()[:DIGEST_LENGTH]


def compute_file_digest(file: io.BufferedReader) -> str:
    """Return `compute_digest` of the content of `file`, reading it in chunks."""
    return hashlib.file_digest(file, "sha256").hexdigest()[:DIGEST_LENGTH]
