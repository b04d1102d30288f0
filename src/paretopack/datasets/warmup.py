"""Warm-up prompts. Each is as long in tokens as a performance prompt, and shares nothing else with it."""

import math
import random
from collections.abc import Callable

from paretopack.datasets.synthetic import OPENINGS, generated_image
from paretopack.loadgen.spec import Prompt
from paretopack.loadgen.words import ONE_TOKEN

Counter = Callable[[list[str]], list[int]]  # the tokens of each text

_MOST_PROMPTS = 256  # more requests go round again, each with a salt of its own
_USUAL_TOKENS = 200  # where only the reference client knows the performance prompts
_FEWEST_WORDS = 3
_ROOM_FOR_AN_OPENING = 16


def estimated_tokens(texts: list[str]) -> list[int]:
    """For a tokenizer that only the reference client can load. A token has about four bytes, in any script."""
    return [max(len(text.split()), len(text.encode()) // 5) for text in texts]


def warmup_prompts(
    performance: list[Prompt], requests: int, seed: str, count: Counter = estimated_tokens
) -> list[Prompt]:
    if performance and (
        performance[0].audio or performance[0].tensors
    ):  # no recording or tensor can be made up that is like the dataset's
        return random.Random(seed).sample(performance, min(requests, _MOST_PROMPTS, len(performance)))
    rng, taken, prompts = random.Random(seed), {prompt.text for prompt in performance}, list[Prompt]()
    while len(prompts) < min(requests, _MOST_PROMPTS):
        model = performance[int(rng.random() * len(performance))] if performance else None
        if (text := _text(rng, _tokens(model, count) if model else _USUAL_TOKENS, count)) not in taken:
            images = tuple(generated_image(rng) for _ in model.images) if model else ()
            texts = tuple(_text(rng, tokens, count) for tokens in count(list(model.texts))) if model else ()
            prompts.append(Prompt(text, images=images, max_tokens=model.max_tokens if model else None, texts=texts))
    return prompts


def _tokens(prompt: Prompt, count: Counter) -> int:
    return len(prompt.text.split()) if prompt.tokens else sum(count([prompt.system or "", prompt.text]))


def _text(rng: random.Random, tokens: int, count: Counter) -> str:
    """Never longer than that, unless the fewest words are, so it fits wherever the performance prompt does."""
    words = OPENINGS[int(rng.random() * len(OPENINGS))].split() if tokens >= _ROOM_FOR_AN_OPENING else []
    words += [ONE_TOKEN[int(rng.random() * len(ONE_TOKEN))] for _ in range(max(tokens - len(words), _FEWEST_WORDS))]
    while (found := count([" ".join(words)])[0]) > tokens and len(words) > _FEWEST_WORDS:
        del words[max(math.floor(len(words) * tokens / found), _FEWEST_WORDS) :]
    return " ".join(words)
