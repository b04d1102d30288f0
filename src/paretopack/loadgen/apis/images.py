"""OpenAI's image generation, as vLLM-Omni and SGLang serve it. A sample is one image."""

from functools import partial
from typing import Any

import filetype

from paretopack.base.results import Result
from paretopack.loadgen.apis import Api
from paretopack.loadgen.apis._media import Kind, MediaCaller, MediaReply, asked_for
from paretopack.loadgen.apis._samples import Work, own_fields
from paretopack.loadgen.spec import Prompt

_IMAGE = Kind("image", filetype.image_match, "/images/generations", "/images")


def _body(fields: dict[str, Any], prompt: Prompt, lead: str) -> dict[str, Any]:
    """SGLang would otherwise answer with a URL. A field that the config sets to null is not sent."""
    body = {"response_format": "b64_json"} | own_fields(fields) | {"prompt": lead + prompt.text}
    return {name: value for name, value in body.items() if value is not None}


API = Api(
    _body,
    MediaReply,
    route=_IMAGE.route,
    caller=partial(MediaCaller, _IMAGE),
    work=Work("image", Result.MEDIA, asked_for),
    if_refused="To send no `response_format`, set it to null in endpoint.extra_body.",
)
