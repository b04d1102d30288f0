"""Generated prompts, which no dataset holds."""

import random
from collections.abc import Iterator

from paretopack.base import placeholders
from paretopack.config.datasets import Dataset
from paretopack.datasets.images import data_url, generated_png
from paretopack.loadgen.spec import Prompt
from paretopack.loadgen.words import ONE_TOKEN

OPENINGS = (
    "Write a story about:",
    "Describe a scene with:",
    "Explain the link between:",
    "Write a poem on:",
)
_WORDS = """
    anchor autumn basket bridge candle canyon castle cloud compass copper desert engine feather forest
    garden glacier harbor island journey kettle ladder lantern letter market meadow mirror mountain
    needle ocean orchard painter pebble pepper pillow planet rabbit river saddle shadow signal silver
    station summer temple thunder tower valley village violin window winter wizard
""".split()  # noqa: SIM905


def synthetic_prompts(dataset: Dataset) -> list[Prompt]:
    system = placeholders.fill_text(dataset.system or "", {}) or None
    tokens = dataset.synthetic.prefixes.tokens if dataset.synthetic and dataset.synthetic.prefixes else 0
    return [
        Prompt(" ".join(words), system, max_tokens=limit, shared=sum(map(len, words[:tokens])) + tokens)
        for words, limit in drawn_samples(dataset)
    ]


def drawn_samples(dataset: Dataset) -> Iterator[tuple[list[str], int]]:
    """Each sample's words, and the length that its answer is to have."""
    assert dataset.synthetic
    draw = random.Random(dataset.synthetic.seed).random  # the one stream that Python keeps from version to version

    def length(least: int, most: int) -> int:
        return least + int(draw() * (most - least + 1))

    def words(count: int) -> list[str]:
        return [ONE_TOKEN[int(draw() * len(ONE_TOKEN))] for _ in range(count)]

    groups = dataset.synthetic.prefixes
    prefixes = [words(groups.tokens) for _ in range(groups.groups)] if groups else [[]]
    for number in range(dataset.samples or 0):
        prefix = prefixes[number % len(prefixes)]
        yield (
            prefix + words(length(*dataset.synthetic.input_tokens) - len(prefix)),
            length(*dataset.synthetic.output_tokens),
        )


def generated_prompt(rng: random.Random, words: int) -> Prompt:
    opening = OPENINGS[int(rng.random() * len(OPENINGS))]
    count = max(words - len(opening.split()), 3)
    return Prompt(" ".join([opening, *(_WORDS[int(rng.random() * len(_WORDS))] for _ in range(count))]))


def generated_image(rng: random.Random) -> str:
    return data_url(generated_png(rng)) or ""
