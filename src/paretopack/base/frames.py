"""Where an image lies within the tensor that was made of it, so that a box can be taken back to the image."""

from msgspec import Struct


class Frame(Struct, frozen=True, array_like=True):
    """Each pair is a width and a height, or an x and a y, in pixels."""

    original: tuple[int, int]
    sent: tuple[int, int]  # the whole tensor
    scaled: tuple[int, int]  # the image within it
    offset: tuple[int, int]  # of its top left corner


def frame_of(original: tuple[int, int], size: tuple[int, int] | None, *, letterbox: bool) -> Frame:
    """A letterbox keeps the image's proportions, and centres it. Otherwise it is stretched to `size`."""
    if not (size and letterbox):
        return Frame(original, size or original, size or original, (0, 0))
    scale = min(size[0] / original[0], size[1] / original[1])
    width, height = (max(round(side * scale), 1) for side in original)
    return Frame(original, size, (width, height), ((size[0] - width) // 2, (size[1] - height) // 2))
