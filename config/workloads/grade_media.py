"""A grader that is handed files, as VBench is. It tells whether the simulator drew the colour that was asked for."""

import json
import sys
import zlib
from pathlib import Path

COLOURS = {(255, 0, 0): "red", (0, 255, 0): "green", (0, 0, 255): "blue", (255, 255, 255): "white"}


def first_pixel(path: Path) -> tuple[int, ...]:
    content = path.read_bytes()
    if path.suffix == ".png":
        return tuple(zlib.decompressobj().decompress(content.partition(b"IDAT")[2])[1:4])
    return tuple(reversed(content.partition(b"00db")[2][4:7]))


for line in sys.stdin:
    case = json.loads(line)
    right = [COLOURS.get(first_pixel(Path(name))) == case["answer"] for name in case["files"]]
    print(sum(right) / len(right))
