"""What untried candidates might measure.

Two figures are modelled, as logarithms: TPOT, and the share of the users' time in which tokens flow, which a queue or
a long prefill lowers. Throughput follows from them, as concurrency / TPOT x that share.

Each has a mixture of Gaussian processes. A member's mean is one guess at how a server behaves, and its covariance is
one guess at how much each variable matters. The guesses are seeded, and weighted by how well they explain the trials.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from paretopack.plan.tuning.area import Floats, Ints
from paretopack.plan.tuning.space import Space

_GUESSES = 1024
_FEWEST_GUESSES = 64
_MOST_CELLS = 1_000_000  # in the covariances of all guesses, which bounds the time of a step
_KEPT = 32
_NODE = 8  # accelerators, as a rule
# A name only makes a guess likelier. The trials decide.
_BATCH_NAME = re.compile(r"batch|slot|seqs|running|^(np|parallel)$", re.IGNORECASE)
_REPLICAS_NAME = re.compile(r"^(dp|data.parallel)(.size)?$|replica", re.IGNORECASE)


class _Servers:
    """Guesses at a server. A step reads the weights, computes for each request of its batch, and talks over links."""

    def __init__(self, space: Space, random: np.random.Generator) -> None:
        def between(low: float, high: float) -> Floats:
            return random.uniform(low, high, (_GUESSES, 1))

        self.space = space
        is_sparse = between(0, 1) < 0.6  # a mixture of experts
        # The share of the fixed part that more accelerators do not shorten. Few weights make it larger.
        self.serial = np.where(is_sparse, between(0.4, 0.9), between(0.1, 0.5))
        self.serial_of_load = between(0, 0.5)
        self.active = np.where(is_sparse, 2 ** between(-5, -2), 1)  # the share of the weights that one token reads
        self.knee = 2 ** between(3, 8)  # the batch at which both parts are equal
        self.power = between(0.7, 1)
        self.widest = 2 ** between(3, 6)  # the most that any number of accelerators speeds up the rest
        self.link = between(0, 0.08)  # what each doubling of the accelerators adds to a step, as a share
        self.network = between(0, 0.2)  # and what it adds beyond one node
        self.replicated = between(0, 1)  # how far replicas act as servers of their own
        self.prefill = 10 ** between(-2.5, -1)
        numbers = [(v.name, v.numbers) for v in space.variables if v.numbers is not None and v.numbers.min() >= 1]
        ones = np.ones(len(space.candidates))
        self.replicas = next((values for name, values in numbers if _REPLICAS_NAME.search(name)), ones)
        self.size = space.accelerators / space.accelerators.min()
        self.limits = np.array([ones * np.inf, *(values for _, values in numbers)])
        odds = np.array([1, *(2 if _BATCH_NAME.search(name) else 0.03 for name, _ in numbers)])
        self.limit = random.choice(len(odds), _GUESSES, p=odds / odds.sum())
        saturates = between(0, 1) < 0.25
        most = space.concurrency.max() / 2 ** between(0.5, 5)
        self.memory = np.where(saturates, most, np.inf)  # the batch that fits into the smallest setting
        # Rare guesses are drawn more often than they are believed, so that there are some when a trial needs them.
        self.log_prior = -5.0 * (odds[self.limit] < 1) - 2.0 * saturates[:, 0]

    def _batch(self, guesses: Ints, at: Ints) -> Floats:
        listed = self.limits[:, at][self.limit[guesses]] * self.replicas[at]
        fits = self.memory[guesses] * self.size[at] ** 1.5  # the weights take their room only once
        return np.asarray(np.minimum(self.space.concurrency[at], np.minimum(listed, fits)))

    def _speedup(self, guesses: Ints, accelerators: Floats) -> Floats:
        """Over the smallest setting. Each further accelerator helps less."""
        own, least = (n / (1 + (n - 1) / self.widest[guesses]) for n in (accelerators, self.space.accelerators.min()))
        return np.asarray(own / least)

    def log_tpot(self, guesses: Ints, at: Ints) -> Floats:
        replicas, every = self.replicas[at] ** self.replicated[guesses], self.space.accelerators[at].astype(float)
        batch, active = self._batch(guesses, at), self.active[guesses]
        serial, of_load = self.serial[guesses], self.serial_of_load[guesses]
        speedup = self._speedup(guesses, every / replicas)
        read = (1 - (1 - active) ** batch) / active  # a larger batch wakes more experts, which the replicas share
        weights = (1 - serial) * read / np.where(active < 1, self._speedup(guesses, every), speedup)
        load = (batch / replicas / self.knee[guesses]) ** self.power[guesses] * (of_load + (1 - of_load) / speedup)
        links = self.link[guesses] * np.log2(every) + self.network[guesses] * np.log2(np.maximum(every / _NODE, 1))
        return np.asarray(np.log(serial + weights + load) + links)

    def log_flow(self, guesses: Ints, at: Ints) -> Floats:
        return np.asarray(np.log(self._batch(guesses, at) / self.space.concurrency[at]) - self.prefill[guesses])


def _likeness(space: Space, a: Ints, b: Ints) -> Floats:
    """The ways in which two candidates can be alike, along the first axis, in the order of `_sizes`."""
    octaves = np.log2(space.concurrency / np.exp(np.log(space.concurrency).mean()))
    apart = np.abs(octaves[a] - octaves[b]) * 3**0.5 / 3
    load = (1 + apart) * np.exp(-apart)  # Matern 3/2, over three doublings
    doublings = np.abs(np.log2(space.accelerators[a] / space.accelerators[b]))
    size, same = np.exp(-doublings / 2), space.setting[a] == space.setting[b]
    distances = [variable.distance(a, b) for variable in space.varied]
    alike = np.exp(-sum(distances, doublings / 4))
    width = np.log2(space.accelerators / np.exp(np.log(space.accelerators).mean()))
    slope, scaling = octaves[a] * octaves[b], width[a] * width[b]
    ways = [np.ones_like(load), slope, load, scaling, scaling * slope, size, size * load]
    ways += [alike, alike * load, same, same * load, a == b]
    for distance in distances:
        ways += [near := np.exp(-3 * distance), near * load]
    return np.array(ways, dtype=float)


def _sizes(space: Space, random: np.random.Generator, scale: float, doubt: float) -> Floats:
    """Guesses at the variance that each way of being alike accounts for."""
    usual = [0, 0.03, 0.06, 0.05, 0.012, 0.05, 0.03]  # of the load and the accelerators
    usual += [0.03, 0.03, 0.05, 0.03, 0.04]  # of similar settings, of one setting, and of one candidate
    for variable in space.varied:
        usual += [0.2, 0.06] if variable.numbers is None else [0.05, 0.02]
    overall = scale * random.lognormal(0, doubt, (_GUESSES, 1))
    sizes = overall * np.array(usual) * random.lognormal(0, 0.55, (_GUESSES, len(usual)))
    sizes[:, 0] = 3  # the level is not known at all
    return np.asarray(sizes**2)


@dataclass(frozen=True)
class Observed:
    at: Ints
    x: Floats
    y: Floats
    noise: Floats  # as a share


class _Mixture:
    def __init__(
        self, servers: _Servers, mean: Callable[[Ints, Ints], Floats], sizes: Floats, seen: Observed, values: Floats
    ) -> None:
        space, at, noise = servers.space, seen.at, seen.noise
        guesses = np.arange(np.clip(_MOST_CELLS // max(len(at), 1) ** 2, _FEWEST_GUESSES, _GUESSES))
        covariance = np.tensordot(sizes[guesses], _likeness(space, at[:, None], at), 1) + np.diag(noise**2 + 1e-6)
        residual = values - mean(guesses, at)
        level = residual.sum(1, keepdims=True) / max(len(at), 1)
        solved = np.linalg.solve(covariance, (residual - level)[..., None])[..., 0]
        fit = -0.5 * (((residual - level) * solved).sum(1) + np.linalg.slogdet(covariance)[1])
        fit += servers.log_prior[guesses]
        weights = np.cumsum(np.exp(fit - fit.max()))
        kept = np.searchsorted(weights, (np.arange(_KEPT) + 0.5) / _KEPT * weights[-1])
        self.space, self.at, self.sizes = space, at, sizes[kept]
        self.mean: Callable[[Ints], Floats] = lambda places: mean(kept, places) + level[kept]
        self.solved, self.inverse = solved[kept], np.linalg.inv(covariance[kept])
        if not len(at):
            self.sizes[:, 0] = 0  # a common factor changes no choice, and would only blur the draws

    def draws(self, at: Ints, normal: Floats, *, jointly: bool) -> Floats:
        across = np.tensordot(self.sizes, _likeness(self.space, at[:, None], self.at), 1)
        mean = self.mean(at) + (across @ self.solved[..., None])[..., 0]
        if not len(self.at):
            mean -= mean.mean(1, keepdims=True)
        explained = across @ self.inverse
        if jointly:
            own = np.tensordot(self.sizes, _likeness(self.space, at[:, None], at), 1)
            root = np.linalg.cholesky(own - explained @ across.swapaxes(1, 2) + 1e-6 * np.eye(len(at)))
            spread = normal @ root.swapaxes(1, 2)
        else:
            variance = self.sizes @ _likeness(self.space, at, at) - (explained * across).sum(-1)
            spread = normal * np.sqrt(np.maximum(variance, 0))[:, None]
        return np.asarray((mean[:, None] + spread).reshape(-1, len(at)))


class Surrogate:
    def __init__(self, space: Space, seen: Observed) -> None:
        random = np.random.default_rng(0)
        servers, self.space = _Servers(space, random), space
        flow = np.log(seen.y * space.accelerators[seen.at] / space.concurrency[seen.at] / seen.x)
        self._tpot = _Mixture(servers, servers.log_tpot, _sizes(space, random, 1, 0.3), seen, -np.log(seen.x))
        self._flow = _Mixture(servers, servers.log_flow, _sizes(space, random, 0.15, 1), seen, flow)
        self._most_flow = max(flow.max(initial=0), 0)

    def draws(self, at: Ints, *, jointly: bool) -> tuple[Floats, Floats]:
        """Of interactivity and of throughput per accelerator. Joint ones suit only some hundred candidates."""
        half = np.random.default_rng(1).standard_normal((2, _KEPT, 8 if jointly else 1, len(at)))
        normal = np.concatenate([half, -half], axis=2)
        x = np.exp(-self._tpot.draws(at, normal[0], jointly=jointly))
        flow = np.exp(np.minimum(self._flow.draws(at, normal[1], jointly=jointly), self._most_flow))
        return x, x * flow * self.space.concurrency[at] / self.space.accelerators[at]
