"""Writes made-up grids for benchmarks/tuning.py, from a roofline with seeded hardware, models, quirks and holes.

python benchmarks/tuning_grids.py 60 > made-up.csv
"""

import csv
import itertools
import math
import random
import sys


def grid(seed: int) -> list[dict[str, object]]:
    dice = random.Random(seed)
    sparse = dice.random() < 0.6  # a mixture of experts reads more of its weights as the batch grows
    prompt, answer = dice.choice([(1024, 1024), (8192, 1024), (1024, 8192), (1024, 128)])
    smallest = dice.choice([1, 1, 2, 4, 8] if sparse else [1, 1, 2])
    weights_ms, launch_ms, link_ms = dice.uniform(6, 30) * smallest, dice.uniform(1, 4), dice.uniform(0.1, 0.8)
    token_ms = dice.uniform(0.01, 0.06) * smallest
    cache_ms = dice.uniform(0.005, 0.04) * (prompt + answer / 2) / 1024
    room, active = dice.uniform(100, 1500) * 2048 / (prompt + answer), dice.uniform(0.02, 0.08)
    roughness = dice.choice([0.01, 0.02, 0.04, 0.1])
    levels = [2**power for power in range(dice.choice([0, 2, 2]), dice.choice([8, 9, 11]))]
    layouts = [(smallest << more, 1, 1) for more in range(dice.choice([2, 3, 4]))]
    if sparse:
        layouts += [(size, 1, size) for size, _, _ in layouts if size > 1]
        layouts += [(1, size, size) for size, _, experts in layouts if experts > 1]
    backends = {
        name: (dice.lognormvariate(0, 0.3), dice.lognormvariate(0, 0.15)) for name in "abc"[: dice.randint(1, 3)]
    }
    rows = []
    for (backend, (overhead, pace)), (tp, dp, ep) in itertools.product(backends.items(), layouts):
        size, quirk = tp * dp, dice.lognormvariate(0, 0.06)
        if dice.random() < 0.25:
            continue
        first = dice.randrange(len(levels) // 2, len(levels)) if dp > 1 else dice.choice([0, 0, 0, 1, 3])
        for level in levels[first : len(levels) - (0 if dp > 1 else dice.choice([0, 0, 1, 2, 3]))]:
            batch = min(level, room * (size / smallest - 0.7))
            if level > 3 * batch or dice.random() < 0.08:
                continue
            read = 1 - (1 - active) ** batch if sparse else 1
            work_ms = weights_ms * read + token_ms * batch * (1 + prompt / answer / 2) * (0.8 if ep > 1 else 1)
            step_ms = (work_ms / size + cache_ms * batch / dp / math.sqrt(tp)) * pace + launch_ms * overhead
            step_ms += link_ms * math.log2(size) * (1 + batch / 128) * (2 if dp > 1 else 1)
            step_ms *= quirk * dice.lognormvariate(0, roughness)
            ttft_ms = step_ms * (4 + prompt / 256 + answer * (level / batch - 1))
            rows.append(
                {"group": f"made-up {seed}", "backend": backend, "tensor_parallel": tp, "attention_dp": dp}
                | {"expert_parallel": ep, "accelerators": size, "concurrency": level, "output_tokens": answer}
                | {"ttft_ms": round(ttft_ms, 2), "tpot_ms": round(step_ms, 4)}
            )
    return rows


if __name__ == "__main__":
    grids = (rows for rows in map(grid, itertools.count()) if 24 <= len(rows) <= 90)
    table = [row for rows in itertools.islice(grids, int(sys.argv[1])) for row in rows]
    writer = csv.DictWriter(sys.stdout, table[0])
    writer.writeheader()
    writer.writerows(table)
