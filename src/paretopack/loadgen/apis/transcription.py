"""OpenAI's speech to text. A sample is one recording."""

import uuid
from typing import Any

import msgspec

from paretopack.base.results import Result
from paretopack.loadgen.apis import Api
from paretopack.loadgen.apis._samples import Encoded, Inputs, SampleReply, Work, form_fields, own_fields
from paretopack.loadgen.records import Done
from paretopack.loadgen.spec import Prompt

_BOUNDARY = uuid.uuid4().hex


class _Body(msgspec.Struct):
    text: str


class _Transcript(SampleReply):
    def read(self, body: bytes) -> None:
        audio = self.order.prompt.audio
        assert audio
        if (text := msgspec.json.decode(body, type=_Body).text).strip():
            self.accept(text, Done(1, audio_s=audio.seconds))


def _form(fields: dict[str, Any], prompt: Prompt, inputs: Inputs) -> Encoded:
    """Written out here, so that the recording is sent from the mapped file and never copied."""
    audio = prompt.audio
    assert audio
    opening = f"--{_BOUNDARY}\r\nContent-Disposition: form-data; name="
    first = "".join(f'{opening}"{name}"\r\n\r\n{value}\r\n' for name, value in form_fields(fields))
    first += f'{opening}"file"; filename="audio.{audio.extension}"\r\nContent-Type: {audio.mime}\r\n\r\n'
    rest = [inputs[audio.blob], memoryview(f"\r\n--{_BOUNDARY}--\r\n".encode())]
    return Encoded(first.encode(), rest, {"Content-Type": f"multipart/form-data; boundary={_BOUNDARY}"})


API = Api(
    lambda fields, prompt, lead: own_fields(fields),
    _Transcript,
    route="/audio/transcriptions",
    work=Work("recording", Result.TEXT, needs="audio", is_salted=False, encode=_form),
    takes=("audio",),
    decides={"file": "the dataset", "response_format": "paretopack, which reads JSON"},
)
