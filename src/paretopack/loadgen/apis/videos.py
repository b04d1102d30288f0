"""OpenAI's video jobs, as SGLang serves them, and the whole replies of vLLM-Omni and TensorRT-LLM. A sample is a video.

vLLM-Omni reads only a form, which is the dialect `form`. It is not the usual one, since a version of SGLang reads some
of a form's fields and drops the others without a word.
"""

from dataclasses import replace
from functools import partial

import filetype

from paretopack.base.results import Result
from paretopack.loadgen.apis import Api
from paretopack.loadgen.apis._media import Kind, MediaCaller, MediaReply, asked_for
from paretopack.loadgen.apis._samples import Work, own_fields

_VIDEO = Kind("video", filetype.video_match, "/videos", "/videos")
_IN_JSON = Api(
    lambda fields, prompt, lead: own_fields(fields) | {"prompt": lead + prompt.text},
    MediaReply,
    route=_VIDEO.route,
    other_routes=("/videos/sync", "/videos/generations"),
    caller=partial(MediaCaller, _VIDEO),
    work=Work("video", Result.MEDIA, asked_for),
    if_refused="vLLM-Omni needs `endpoint.dialect: form`.",
)
_AS_A_FORM = replace(_IN_JSON, caller=partial(MediaCaller, replace(_VIDEO, as_form=True)), if_refused="")
API = replace(_IN_JSON, dialects={"form": _AS_A_FORM})
