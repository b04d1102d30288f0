"""Generate users and their clicks from a seed, and fit the model of clicks.py to them: python fit_clicks.py FOLDER

No real person or product is in the data. It writes weights.npz, and requests.jsonl with held-out users.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from clicks import Weights
from numpy.typing import NDArray

ITEMS, TASTES, CANDIDATES = 200, 8, 32
SHORTEST, LONGEST = 4, 256  # items in a history
FITTED_USERS, HELD_OUT_USERS = 4000, 200
STEPS, STEP_SIZE = 100, 0.2


@dataclass(frozen=True)
class User:
    history: NDArray[np.int64]
    candidates: NDArray[np.int64]
    clicks: NDArray[np.int64]


def generate(random: np.random.RandomState, count: int) -> list[User]:
    """Users see and click the items that suit a hidden taste."""
    traits, appeal = random.normal(size=(ITEMS, TASTES)), random.normal(-0.7, 0.5, ITEMS)
    users = []
    for _ in range(count):
        liking = traits @ random.normal(size=TASTES) / TASTES**0.5
        length = round(SHORTEST * (LONGEST / SHORTEST) ** random.uniform())
        history = random.choice(ITEMS, length, p=np.exp(liking) / np.exp(liking).sum())
        candidates = random.choice(ITEMS, CANDIDATES, replace=False)
        chances = 1 / (1 + np.exp(-(1.5 * liking + appeal)[candidates]))
        users.append(User(history, candidates, (random.uniform(size=CANDIDATES) < chances).astype(np.int64)))
    return users


def fit(random: np.random.RandomState, users: list[User]) -> Weights:
    """Gradient descent on the cross-entropy, by Adagrad."""
    shares = np.array([np.bincount(user.history, minlength=ITEMS) / len(user.history) for user in users])
    shown = np.array([np.bincount(user.candidates, minlength=ITEMS) for user in users])
    clicked = np.array([np.bincount(user.candidates, user.clicks, ITEMS) for user in users])
    weights = {name: random.normal(0, 0.1, (ITEMS, TASTES)) for name in ("seen", "offered")} | {"bias": np.zeros(ITEMS)}
    squares = dict.fromkeys(weights, 1e-8)
    for _ in range(STEPS):
        tastes = shares @ weights["seen"]
        errors = shown / (1 + np.exp(-(tastes @ weights["offered"].T + weights["bias"]))) - clicked
        slopes = {"seen": shares.T @ (errors @ weights["offered"]), "offered": errors.T @ tastes, "bias": errors.sum(0)}
        for name, slope in slopes.items():
            squares[name] = squares[name] + slope**2
            weights[name] -= STEP_SIZE * slope / np.sqrt(squares[name])
    return weights


def main(folder: Path) -> None:
    random = np.random.RandomState(0)  # unlike a Generator, it draws the same numbers in every version of NumPy
    users = generate(random, FITTED_USERS + HELD_OUT_USERS)
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / "weights.npz", **fit(random, users[:FITTED_USERS]))
    rows = [
        {"history": user.history.tolist(), "candidates": user.candidates.tolist(), "answer": user.clicks.tolist()}
        for user in users[FITTED_USERS:]
    ]
    (folder / "requests.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
