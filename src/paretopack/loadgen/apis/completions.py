"""OpenAI's completions. The prompt is sent as it is, with no chat template."""

from paretopack.loadgen.apis import Api
from paretopack.loadgen.apis._logprobs import TOP
from paretopack.loadgen.apis._openai import ASKS_USAGE, Stream, Whole

API = Api(
    lambda fields, prompt, lead: fields | {"prompt": lead + prompt.text},
    Stream,
    Whole,
    "/completions",
    takes=("tokens",),
    asks_usage=ASKS_USAGE,
    asks_logprobs={"logprobs": TOP},
)
