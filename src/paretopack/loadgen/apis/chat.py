"""OpenAI's chat completions."""

from paretopack.loadgen.apis import Api
from paretopack.loadgen.apis._dialogue import FORMS, Dialogue, messages_of
from paretopack.loadgen.apis._logprobs import TOP
from paretopack.loadgen.apis._openai import ASKS_USAGE, Stream, Whole

API = Api(
    lambda fields, prompt, lead: fields | {"messages": messages_of(prompt, lead)},
    Stream,
    Whole,
    "/chat/completions",
    takes=FORMS,
    dialogue=Dialogue(b'{"messages":[{"role":"system","content":"', b'"},'),
    asks_usage=ASKS_USAGE,
    asks_logprobs={"logprobs": True, "top_logprobs": TOP},
)
