"""Libraries that only some workloads need, and that the plain install leaves out."""

import contextlib
from collections.abc import Iterator

from paretopack.base.errors import InputError


class MissingExtra(InputError):
    """It says nothing of the user's files, or of a bundle."""


@contextlib.contextmanager
def needing(extra: str, what: str) -> Iterator[None]:
    """Around the imports of an extra. `what` is the subject of a sentence."""
    try:
        yield
    except ImportError as error:
        raise MissingExtra(
            f"{what} needs {error.name or 'a library'}, which is not installed. "
            f"In paretopack's checkout, run: pip install '.[{extra}]'"
        ) from None
