"""What becomes of a request's result: always a digest, and a file too where it will be scored."""

import contextlib
import hashlib
from pathlib import Path

from paretopack.loadgen.records import Output

OUTPUTS = "outputs"  # the folder of a run that has one for each phase


class CannotKeep(Exception):
    pass


class Sink:
    """Takes one output in pieces, and holds none of them."""

    def __init__(self, folder: str | None, name: str) -> None:
        self._digest, self._size = hashlib.sha256(), 0
        self._path = Path(folder, name) if folder else None

    def write(self, data: bytes) -> None:
        self._digest.update(data)
        self._size += len(data)
        if self._path:
            try:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with self._path.open("ab") as file:
                    file.write(data)
            except OSError as error:
                self.discard()
                raise CannotKeep(f"cannot keep the output in {self._path.parent}: {error.strerror}") from None

    def discard(self) -> None:
        if self._path:
            with contextlib.suppress(OSError):
                self._path.unlink()

    def finish(self) -> Output:
        file = "/".join(self._path.parts[-3:]) if self._path else None
        return Output(self._digest.hexdigest(), self._size, file)
