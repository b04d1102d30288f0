"""What must hold within one distribution of a result summary, whatever the requests were."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from paretopack.runs.client.documents import Statistics

TOLERANCE = 0.01
_EXACT = 1e-4  # a finished run's figures come from the values themselves
_ROUNDING = 0.002  # the client's histogram of an unfinished run keeps three digits


def exceeds(one: float, other: float, tolerance: float = TOLERANCE) -> bool:
    return one - other > tolerance * max(abs(one), abs(other))


@dataclass(frozen=True)
class Quantity:
    name: str
    of: Statistics
    is_time: bool = True

    def show(self, value: float) -> str:
        return f"{value / 1e6:,.6g} ms" if self.is_time else f"{value:,.6g} tokens"

    @property
    def count(self) -> float | None:
        """A summary does not say how many values it has, but its total and its mean do."""
        return self.of.total / self.of.avg if self.of.total and self.of.avg else None

    @property
    def ranks(self) -> list[tuple[float, str, float]]:
        """Each as its share of the values, its name and its value, from the minimum to the maximum."""
        given = [(0.0, "minimum", self.of.min)]
        for key, value in self.of.percentiles.items():
            if key.replace(".", "", 1).isdecimal() and float(key) <= 100:
                given.append((float(key) / 100, f"P{float(key):g}", value))
        given.append((1.0, "maximum", self.of.max))
        return sorted(((share, name, value) for share, name, value in given if value is not None), key=lambda r: r[0])

    def at(self, share: float) -> float | None:
        return next((value for place, _, value in self.ranks if place == share), None)

    def most_of_highest(self, share: float) -> float:
        """The most that the highest values, this share of all, can add to the mean."""
        if self.of.max is None:
            return math.inf
        start, one = 1 - share, 1 / max(self.count or 1, 1)
        most, reached = 0.0, start
        for place, _, value in self.ranks:
            end = max(1 if place == 1 else place - one, reached)
            most, reached = most + (end - reached) * value, end
        return most

    def contradictions(self) -> Iterator[str]:
        """The later checks mean nothing where the percentiles are out of order."""
        if disorder := next(self._disorder(), None):
            yield disorder
        else:
            yield from itertools.chain(self._mean(), self._deviation(), itertools.islice(self._histogram(), 1))

    def _disorder(self) -> Iterator[str]:
        for (_, lower, low), (_, higher, high) in itertools.combinations(self.ranks, 2):
            if exceeds(low, high, _ROUNDING):
                yield f"{self.name} {higher} is {self.show(high)}, below its {lower} of {self.show(low)}."
        yield from self._bounds()
        median, p50 = self.of.median, self.at(0.5)
        if median is not None and p50 is not None and exceeds(max(median, p50), min(median, p50)):
            yield f"{self.name} has a median of {self.show(median)}, but a P50 of {self.show(p50)}."

    def _bounds(self) -> Iterator[str]:
        """An early-stopping estimate is the value at a rank 2.33 standard errors above its percentile's."""
        count = max(self.count or 1, 1)
        for key, bound in (self.of.early_stopping_percentiles or {}).items():
            if bound is None or not key.replace(".", "", 1).isdecimal() or (own := float(key) / 100) > 1:
                continue
            highest = own + 4 * math.sqrt(own * (1 - own) / count) + 8 / count
            for share, name, value in self.ranks:
                too_high = share <= own and exceeds(value, bound, _ROUNDING)
                if too_high or (share > highest and exceeds(bound, value, _EXACT)):
                    said = f"{self.name} {name} is {self.show(value)}"
                    yield f"{said}, but the early-stopping estimate of P{float(key):g} is {self.show(bound)}."

    def _mean(self) -> Iterator[str]:
        """Each value lies between the two percentiles around it, give or take one place."""
        mean, ranks = self.of.avg, self.ranks
        if mean is None or self.of.min is None or self.of.max is None:
            return
        least, most, one = self.of.min, self.of.max, 1 / max(self.count or 1, 1)
        for (below, _, low), (above, _, high) in itertools.pairwise(ranks):
            least += (high - low) * max(1 - above - one, 0)
            most -= (high - low) * max(below - one, 0)
        if exceeds(least, mean) or exceeds(mean, most):
            allowed = f"{self.show(least)} to {self.show(most)}"
            yield f"{self.name} has a mean of {self.show(mean)}, but its percentiles allow only {allowed}."

    def _deviation(self) -> Iterator[str]:
        """By the inequality of Bhatia and Davis. A sample's deviation may be wider by the root of two."""
        of = self.of
        if of.std_dev is None or of.avg is None or of.min is None or of.max is None:
            return
        most = math.sqrt(max(2 * (of.max - of.avg) * (of.avg - of.min), 0)) + _ROUNDING * abs(of.avg)
        if of.min <= of.avg <= of.max and not 0 <= of.std_dev <= most:
            yield f"{self.name} has a standard deviation of {self.show(of.std_dev)}, which its range does not allow."

    def _histogram(self) -> Iterator[str]:
        try:
            buckets = msgspec.convert(self.of.histogram["buckets"], list[tuple[float, float]])
            counts = msgspec.convert(self.of.histogram["counts"], list[float])
        except (msgspec.ValidationError, LookupError, TypeError):
            return
        if not (total := sum(counts)) or len(buckets) != len(counts):
            return
        if self.count and exceeds(max(total, self.count), min(total, self.count)):
            yield f"{self.name} has {total:,.0f} values in its histogram, but {self.count:,.0f} by its total and mean."
        # The first and the last bucket also hold what lies beyond them.
        edges = list(zip((high for _, high in buckets[:-1]), itertools.accumulate(counts), strict=False))
        for share, name, value in self.ranks:
            place = share * total
            too_low = any(exceeds(edge, value) and below < place - 1 for edge, below in edges)
            too_high = any(exceeds(value, edge) and below > place + 1 for edge, below in edges)
            if too_low or too_high:
                yield f"{self.name} {name} is {self.show(value)}, which is not where its histogram puts it."
