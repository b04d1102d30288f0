"""How far a twin, such as the same questions under attack, scores below its plain dataset."""

from collections.abc import Sequence
from statistics import fmean

from msgspec.structs import asdict

from paretopack.analysis.groups import intervals
from paretopack.analysis.groups.figures import Difference, Gap, GroupGap
from paretopack.analysis.groups.marked import Marked, Question, by_jackknife
from paretopack.datasets.readers.rows import same_column


def gap_between(plain: Marked, twin: Marked) -> Gap:
    groups = [(column, *group) for column in twin.dataset.group_by for group in twin.groups(column).items()]
    if twin.dataset.id:
        partners = plain.questions(plain.everything)
        whole = _paired(plain, partners, twin, twin.everything)
        parts = [_paired(plain, partners, twin, places) for _, _, places in groups]
        alone = (places for name, places in twin.questions(twin.everything).items() if name not in partners)
        unpaired = sum(map(twin.samples, alone))
    else:
        theirs = {same_column(column): plain.groups(column) for column in plain.dataset.group_by}
        whole, parts, unpaired = _unpaired(plain, None, twin, twin.everything), [], 0
        for column, value, places in groups:
            alike = theirs.get(same_column(column))
            parts.append(_unpaired(plain, None if alike is None else alike.get(value, []), twin, places))
    return Gap(
        **asdict(whole),
        twin_of=plain.dataset.name,
        unpaired=unpaired,
        groups=[GroupGap(**asdict(part), column=c, value=v) for part, (c, v, _) in zip(parts, groups, strict=True)],
    )


def _paired(plain: Marked, partners: dict[str, Question], twin: Marked, places: Sequence[int]) -> Difference:
    """Each id counts once, however many attacks were made of it."""
    pairs = [(partners[name], own) for name, own in twin.questions(places).items() if name in partners]
    found = Difference(against="pairs", plain_samples=len(pairs), twin_samples=len(pairs))
    if not pairs:
        return found
    if not twin.is_pooled:
        before = [fmean(plain.grades.marks[place] for place in theirs) for theirs, _ in pairs]
        after = [fmean(twin.grades.marks[place] for place in own) for _, own in pairs]
        found.plain, found.twin, found.gap = fmean(before), fmean(after), fmean(before) - fmean(after)
        found.interval = intervals.of_pairs([one - other for one, other in zip(before, after, strict=True)])
        return found

    def both(kept: Sequence[int]) -> tuple[float | None, float | None]:
        return plain.value(p for n in kept for p in pairs[n][0]), twin.value(p for n in kept for p in pairs[n][1])

    def gap(kept: Sequence[int]) -> float | None:
        one, other = both(kept)
        return None if one is None or other is None else one - other

    found.plain, found.twin = both(range(len(pairs)))
    found.gap, found.interval = by_jackknife(gap, len(pairs), (-1.0, 1.0) if twin.metric == "score" else None)
    return found


def _unpaired(plain: Marked, group: Sequence[int] | None, twin: Marked, places: Sequence[int]) -> Difference:
    """`group` has the plain cases of the same group. None stands for all."""
    theirs = plain.everything if group is None else group
    (before, around_before), (after, around_after) = (
        plain.estimate(theirs) if theirs else (None, None),
        twin.estimate(places),
    )
    found = Difference(
        against="all" if group is None else "group",
        plain_samples=plain.samples(theirs),
        twin_samples=twin.samples(places),
        plain=before,
        twin=after,
    )
    if before is not None and after is not None:
        found.gap = before - after
        if around_before and around_after:
            found.interval = intervals.of_difference(before, around_before, after, around_after)
    return found
