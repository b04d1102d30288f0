"""Recordings, and how long they last."""

import io

from filetype.types import audio

from paretopack.base.extras import needing
from paretopack.datasets.images import Images
from paretopack.datasets.inputs.files import file_in
from paretopack.datasets.readers.rows import Row
from paretopack.loadgen.inputs import Blobs
from paretopack.loadgen.spec import Audio

_KINDS = (audio.Wav(), audio.Flac(), audio.Mp3(), audio.Ogg())


def recording_in(row: Row, column: str, beside: Images) -> tuple[Audio, Blobs]:
    with needing("speech", "A dataset of recordings"):
        import soundfile

    file = file_in(row, column, beside, "recording", _KINDS, None)
    try:
        with soundfile.SoundFile(io.BytesIO(file.content)) as sound:
            frames, rate = sound.frames, sound.samplerate
            if frames:  # a header may promise more than a file that was cut off holds
                sound.seek(frames - 1)
                frames *= len(sound.read(1))
    except soundfile.SoundFileError:
        frames, rate = 0, 1
    if not frames:
        raise row.error(f"{file.name} is empty, cut off or damaged, so its length is not known. Save it again.")
    return Audio(file.sha256, file.kind.extension, file.kind.mime, frames / rate), {file.sha256: file.again}
