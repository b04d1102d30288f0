"""The smallest writer of PNG files, for generated images. The plain install has no imaging library."""

import struct
import zlib


def encode(rows: list[bytes]) -> bytes:
    """Each row has three bytes for a pixel."""
    header = b"IHDR" + struct.pack(">2I5B", len(rows[0]) // 3, len(rows), 8, 2, 0, 0, 0)
    parts = (header, b"IDAT" + zlib.compress(b"".join(b"\0" + row for row in rows)), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join((len(p) - 4).to_bytes(4) + p + zlib.crc32(p).to_bytes(4) for p in parts)
