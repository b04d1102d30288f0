"""The fingerprint's probes. They have no right answer, so that a small change to a model changes what it says.

Stored fingerprints can be compared only while a seed gives the same probes. Never edit these lists.
"""

import random

from paretopack.loadgen.spec import Prompt

_TASKS = (
    "Write the opening of a story about the {} {} and the {}.",
    "Describe a dream in which the {} {} turns into the {}.",
    "Write a poem on the {} {} and the {}.",
    "Invent a rumour about the {} {} and the {}.",
    "Explain what the {} {} has in common with the {}.",
    "Write a line that the {} {} might say to the {}.",
    "Make up a rule for a game played with the {} {} and the {}.",
    "Write a diary entry on finding the {} {} beside the {}.",
)
_ADJECTIVES = """
    ancient bitter borrowed broken careful crooked distant dusty empty famous forgotten frozen gentle golden heavy
    hidden hollow hungry lonely narrow nervous painted patient polite restless rusty silent sleepy stubborn tiny
""".split()  # noqa: SIM905
_NOUNS = """
    anchor attic baker balloon barn beetle bicycle blanket bridge candle canyon carpet castle clock compass crow desert
    doctor drum engine feather ferry forest fox garden glacier hammer harbour judge kettle ladder lantern library map
    meadow mirror monk orchard otter piano pilot potato railway sailor spoon statue tailor telescope tunnel violin
""".split()  # noqa: SIM905
TOKENS_EACH = 60  # about, with a chat template


def probes(seed: str, count: int) -> list[Prompt]:
    """All different. Fewer are the beginning of more."""
    draw = random.Random(f"fingerprint:{seed}").random  # the one stream that Python keeps from version to version
    texts: dict[str, None] = {}
    while len(texts) < count:
        task, *words = (some[int(draw() * len(some))] for some in (_TASKS, _ADJECTIVES, _NOUNS, _NOUNS))
        texts[f"{task.format(*words)} Begin at once, with no title and no preamble."] = None
    return [Prompt(text) for text in texts]
