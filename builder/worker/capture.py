"""Captures what a post prints. The descriptors are redirected, so native code and child processes are included."""

import io
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, override

from builder.core import limits
from builder.protocol.messages import OUTPUT_LIMIT_MESSAGE
from builder.protocol.outputs import STDERR, STDOUT, TextOutput
from builder.protocol.terminal import apply_terminal_controls

_DESCRIPTORS = {STDOUT: 1, STDERR: 2}


class _OrderedStream(io.TextIOWrapper):
    """A standard stream that notes where the output switches from the other stream to it."""

    switches: ClassVar[list[tuple[str, int]]] = []
    """Each stream that was written to, and the size of its file at the switch away from it."""
    current_name: ClassVar[str] = STDOUT

    def __init__(self, stream_name: str) -> None:
        raw = io.FileIO(_DESCRIPTORS[stream_name], "w", closefd=False)
        super().__init__(raw, "utf-8", "backslashreplace", write_through=True)
        self._stream_name = stream_name

    @override
    def write(self, text: str) -> int:
        previous_name = _OrderedStream.current_name
        if previous_name != self._stream_name:
            self.switches.append((previous_name, os.fstat(_DESCRIPTORS[previous_name]).st_size))
            _OrderedStream.current_name = self._stream_name
        return super().write(text)


def install_ordered_streams() -> None:
    """Replace `sys.stdout` and `sys.stderr`, before any library keeps a reference to them."""
    sys.stdout = _OrderedStream(STDOUT)
    sys.stderr = _OrderedStream(STDERR)


class StreamCapture:
    """Redirects the standard streams to files, and reads those back."""

    def __init__(self) -> None:
        self._files: dict[str, io.FileIO] = {}

    def redirect_streams(self, directory: Path) -> None:
        """Send the standard streams to files in `directory`, and make standard input empty."""
        with open(os.devnull, "rb") as null_file:
            os.dup2(null_file.fileno(), 0)
        for name, descriptor in _DESCRIPTORS.items():
            self._files[name] = io.FileIO(directory / name, "a+")
            os.dup2(self._files[name].fileno(), descriptor)

    def drain_streams(self) -> list[TextOutput]:
        """Return what was printed since the last call, in order."""
        printed = {name: self._drain_stream(name) for name in self._files}
        last_name = _OrderedStream.current_name
        ends = [*_OrderedStream.switches, *((name, len(printed[name])) for name in (last_name, STDOUT, STDERR))]
        _OrderedStream.switches.clear()
        _OrderedStream.current_name = STDOUT

        chunks: list[tuple[str, list[bytes]]] = []
        offsets = dict.fromkeys(printed, 0)
        for name, end in ends:
            data = printed[name]
            if end < len(data):  # An unfinished line, such as a progress bar, stays with its continuation.
                end = data.rfind(b"\n", offsets[name], end) + 1
            if end > offsets[name]:
                if not chunks or chunks[-1][0] != name:
                    chunks.append((name, []))
                chunks[-1][1].append(data[offsets[name] : end])
                offsets[name] = end
        texts = [(name, apply_terminal_controls(b"".join(parts).decode(errors="replace"))) for name, parts in chunks]
        return [TextOutput(text, name) for name, text in texts if text.strip()]

    def _drain_stream(self, name: str) -> bytes:
        with suppress(ValueError, AttributeError):  # The cell may have closed or replaced the stream.
            getattr(sys, name).flush()
        file = self._files[name]
        file.seek(0)
        data = file.readall()
        if data:
            file.truncate(0)
        if len(data) > limits.MAX_PRINTED_BYTES:
            raise ValueError(OUTPUT_LIMIT_MESSAGE)
        return data
