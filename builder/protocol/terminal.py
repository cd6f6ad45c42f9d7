"""Printed text as a terminal would finally show it, so that a progress bar leaves only its last state."""

import re

_CURSOR_CONTROL = re.compile(r"(\r|\n|\x08|\x1b\[\d*[AK])")
_MOVES_CURSOR = re.compile(r"[\r\x08]|\x1b\[\d*[AK]")
COLOR_CODE = re.compile(r"\x1b\[([\d;]*)m")
_OTHER_CONTROL = re.compile(rf"(?!{COLOR_CODE.pattern})(?:\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x07\x0b\x0c\x0e-\x1f])")
_ERASE_LINE = "\x1b[2K"


def apply_terminal_controls(text: str) -> str:
    """Return `text` with carriage returns, backspaces and cursor moves applied. Of other controls, colours stay."""
    text = text.replace("\r\n", "\n")
    if _MOVES_CURSOR.search(text):
        screen = _Screen()
        for piece in filter(None, _CURSOR_CONTROL.split(text)):
            screen.write(piece)
        text = "\n".join(line.rstrip() for line in screen.lines)
    return _OTHER_CONTROL.sub("", text).rstrip("\n")


class _Screen:
    """Lines of text and a cursor. Text after a carriage return replaces the whole line."""

    def __init__(self) -> None:
        self.lines = [""]
        self._row = 0
        self._is_at_line_start = False

    def write(self, piece: str) -> None:
        """Apply `piece`, which is one cursor control or text without any."""
        if piece == "\r":
            self._is_at_line_start = True
        elif piece == "\n":
            self._row += 1
            self._is_at_line_start = False
            if self._row == len(self.lines):
                self.lines.append("")
        elif piece == "\x08":
            self.lines[self._row] = self.lines[self._row][:-1]
        elif not _CURSOR_CONTROL.fullmatch(piece):
            if self._is_at_line_start:
                self.lines[self._row] = ""
            self.lines[self._row] += piece
            self._is_at_line_start = False
        elif piece.endswith("A"):
            self._row = max(self._row - int(piece[2:-1] or 1), 0)
        elif self._is_at_line_start or piece == _ERASE_LINE:
            self.lines[self._row] = ""
