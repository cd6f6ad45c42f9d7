"""The file with every frame of an explorer, for the theme's script."""

import json
import re

_PIECE_START = re.compile(r'(?=<)|(?<=")(?= style=)')
_MAX_MEASURED_FRAMES = 32
_MAX_REPEATED_PIECE_LENGTH = 12


def encode_frames(frames: list[str], values: tuple[tuple[str, ...], ...]) -> bytes:
    data = pack_frames(frames) | {"values": values, "tallest": _select_frames_to_measure(frames)}
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).encode()


def pack_frames(frames: list[str]) -> dict[str, object]:
    """Store each distinct piece of HTML once. A frame is then runs of pieces: start, length, start, length..."""
    pieces: list[str] = []
    piece_indexes: dict[str, int] = {}
    packed_frames = []
    for frame in frames:
        runs: list[int] = []
        for piece in filter(None, _PIECE_START.split(frame)):
            next_index = runs[-2] + runs[-1] if runs else -1
            continues_run = 0 <= next_index < len(pieces) and pieces[next_index] == piece
            is_cheaper_to_repeat = next_index == len(pieces) and len(piece) < _MAX_REPEATED_PIECE_LENGTH
            if not continues_run and (piece not in piece_indexes or is_cheaper_to_repeat):
                continues_run = next_index == len(pieces)
                piece_indexes.setdefault(piece, len(pieces))
                pieces.append(piece)
            if continues_run:
                runs[-1] += 1
            else:
                runs += [piece_indexes[piece], 1]
        packed_frames.append(runs)
    return {"pieces": pieces, "frames": packed_frames}


def _select_frames_to_measure(frames: list[str]) -> list[int]:
    """Return the longest frame of each shape. The script measures these to reserve the explorer's height."""
    longest_by_shape: dict[tuple[object, ...], tuple[int, int]] = {}
    for index, frame in enumerate(frames):
        outline = re.sub(r"(<svg[^>]*>).*?</svg>", r"\1", frame, flags=re.DOTALL)
        shape = (outline.count("\n"), *re.findall(r' (?:height|viewBox)="[^"]*"', outline))
        longest_by_shape[shape] = max(longest_by_shape.get(shape, (0, 0)), (len(outline), index))
    return [index for _, index in sorted(longest_by_shape.values(), reverse=True)[:_MAX_MEASURED_FRAMES]]
