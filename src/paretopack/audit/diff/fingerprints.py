"""B's model against A's, by their fingerprints."""

from collections.abc import Iterator
from statistics import median

from paretopack.audit.diff import sameness
from paretopack.audit.diff.model import Model
from paretopack.audit.diff.sameness import Distance, Sameness, Twice
from paretopack.audit.diff.sides import Measured
from paretopack.base.text import count


def compare(a: Measured, b: Measured) -> Model | None:
    """None where neither has a fingerprint."""
    if not (lacking := [side for side in (a, b) if not side.result.summary.fingerprint]):
        return _compare(a, b)
    return (
        None
        if len(lacking) == 2
        else _open(f"{lacking[0].letter} has no fingerprint. Finish a run with `fingerprint: true`.")
    )


def _open(why: str) -> Model:
    return Model(Sameness.UNCLEAR, [], [why])


def _compare(a: Measured, b: Measured) -> Model:
    ours, theirs = a.evidence.fingerprint(), b.evidence.fingerprint()
    if ours is None or theirs is None:
        letter = "A" if ours is None else "B"
        return _open(f"{letter}'s fingerprint cannot be read. Give what its bundle leaves out with --data.")
    if ours.sha256 == theirs.sha256:
        return _open("Both hold the very same fingerprint. Raise `fingerprint.attempt` to take a new one.")
    if ours.seed != theirs.seed:
        return _open("The fingerprints have different probes. Give both the same `fingerprint.seed`.")
    if ours.is_templated != theirs.is_templated:
        return _open("Only one side's API puts a chat template around the probes, so they asked different things.")
    answers = [(ours.answers[probe], theirs.answers[probe]) for probe in ours.answers if probe in theirs.answers]
    verdict, distances = sameness.judge(answers)
    return Model(verdict, distances, list(_notes(verdict, distances, answers)))


def _notes(verdict: Sameness, distances: list[Distance], answers: list[tuple[Twice, Twice]]) -> Iterator[str]:
    if not distances:
        yield f"Fewer than {sameness.FEWEST_PROBES} probes have words from both sides. Raise `fingerprint.max_tokens`."
        return
    if noisy := next((one for one in distances if one.is_noisy), None):
        yield (
            f"{'A' if noisy.within_a > noisy.within_b else 'B'}'s answers differ much from its own. It may ignore "
            "`temperature: 0`, or serve several models. That can hide a difference."
        )
    elif verdict is Sameness.UNCLEAR:
        yield (
            "The answers may differ by more than batching explains, but not clearly by more than another engine or "
            "number format would. Mild quantization can look like this. More `fingerprint.probes` may settle it."
        )
    if all(one.measure != sameness.LOGPROBS.name for one in distances):
        yield "Only the words were compared, since a side has no usable log-probabilities. A small change may not show."
    counts = [(a[0].server_prompt_tokens, b[0].server_prompt_tokens) for a, b in answers]
    if extra := round(median([b - a for a, b in counts if a and b] or [0])):
        yield (
            f"B counts {count(abs(extra), 'token')} {'more' if extra > 0 else 'fewer'} in each probe. Another chat "
            "template, system prompt or tokenizer would do that, and would change the answers of the same weights."
        )
