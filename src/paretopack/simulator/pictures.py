"""The simulator's images and videos: real files, of the one colour that the prompt names."""

import re
import struct

from paretopack.base import png

_COLOURS = {"red": (255, 0, 0), "green": (0, 255, 0), "blue": (0, 0, 255), "white": (255, 255, 255)}
_GREY = (128, 128, 128)
_FRAMES_PER_S = 16


def colour_in(prompt: str, *, wrong: bool = False) -> bytes:
    named = re.search(rf"\b({'|'.join(_COLOURS)})\b", prompt.lower())
    return bytes(_COLOURS[named[1]] if named and not wrong else _GREY)


def image(colour: bytes, width: int, height: int) -> bytes:
    return png.encode([colour * width] * height)


def video(colour: bytes, width: int, height: int, frames: int) -> bytes:
    """An AVI file with no compression."""
    frame = (colour[::-1] * width).ljust(-(-3 * width // 4) * 4, b"\0") * height
    main = struct.pack("<14I", 10**6 // _FRAMES_PER_S, 0, 0, 0, frames, 0, 1, len(frame), width, height, 0, 0, 0, 0)
    stream = b"vidsDIB " + struct.pack(
        "<10I4H", 0, 0, 0, 1, _FRAMES_PER_S, 0, frames, len(frame), 0, 0, 0, 0, width, height
    )
    bitmap = struct.pack("<3I2H6I", 40, width, height, 1, 24, 0, len(frame), 0, 0, 0, 0)
    header = _chunk(b"avih", main) + _chunk(b"LIST", b"strl" + _chunk(b"strh", stream) + _chunk(b"strf", bitmap))
    body = _chunk(b"LIST", b"hdrl" + header) + _chunk(b"LIST", b"movi" + _chunk(b"00db", frame) * frames)
    return _chunk(b"RIFF", b"AVI " + body)


def _chunk(name: bytes, content: bytes) -> bytes:
    return name + struct.pack("<I", len(content)) + content
