"""Finds the settings whose answers are shorter than the usual ones, to the same prompts. It needs no accuracy data."""

from dataclasses import replace
from statistics import fmean

from paretopack.analysis.scoring.screen import why_shorter
from paretopack.plan.tuning.problem import Outcome, Result


def with_shortening(results: list[Result], lengths: list[list[int]], baseline: str | None) -> list[Result]:
    """`lengths` are those of each result's answers.

    The usual ones are the longer of the baseline's and the median setting's, so no one rambling setting sets the bar.
    """
    wrong = {result.candidate.setting.name for result in results if result.outcome is Outcome.WRONG}
    shortened: dict[str, str] = {}
    for of_screens in (False, True):
        known: dict[str, list[int]] = {}
        for result, own in zip(results, lengths, strict=True):
            if own and result.step.is_screen == of_screens and (name := result.candidate.setting.name) not in wrong:
                known[name] = max(known.get(name, []), own, key=len)
        if not known:
            continue
        means = {name: fmean(own) for name, own in known.items()}
        first = baseline if baseline is not None and baseline in known else next(iter(known))
        usual = max(first, sorted(means, key=means.__getitem__)[len(means) // 2], key=means.__getitem__)
        for name, own in known.items():
            if why := why_shorter(own, known[usual]):
                shortened[name] = f"{why}, which {usual} gives"
    return [
        replace(result, outcome=Outcome.SHORTENED, detail=why)
        if not result.broke and (why := shortened.get(result.candidate.setting.name))
        else result
        for result in results
    ]
