"""The report's section on uneven traffic, in a real browser."""

import json

from support.pages import compared, made_up


def replay(speed, missed, bursts):
    good = {"met": not bursts, "share": 1, "qps": 5, "system_tps": 70 * speed, "within": {}}
    arrivals = {"qps": 5 * speed, "late_ms": {"p99": 0.5}, "step_s": 2, "requests": [4, 20, 6], "missed": missed}
    return {"id": f"x{speed}", "role": "extra", "kind": "trace", "speed": speed, "goodput": good} | {
        "arrivals": arrivals | {"bursts": bursts, "other_bursts": 0},
        "requests": {"issued": 30},
    }


def test_the_first_speed_that_misses_is_drawn_with_its_bursts_on_the_files_clock(tmp_path, read):
    folder = made_up(tmp_path / "traced", [(4, 100, 25, 10)], slo={"ttft_s": 1})
    summary = json.loads((folder / "summary.json").read_text())
    summary["points"][0]["goodput"] = {"met": True, "share": 1, "qps": 7, "system_tps": 100, "within": {}}
    burst = {"from_s": 2, "to_s": 4, "requests": 20, "missed": 9, "qps": 20, "peak": 2}
    summary["points"] += [replay(1, [0, 0, 0], []), replay(2, [0, 9, 0], [burst])]
    summary["traffic"] = {"requests": 30, "from_s": 60, "span_s": 6, "input_tokens": 300, "output_tokens": 90} | {
        "prefix_reuse": None,
        "steady": {"id": "c4", "met": True, "qps": 7, "system_tps": 100},
        "replays": [
            {"id": f"x{n}", "met": n == 1, "qps": 5, "system_tps": 70 * n, "share_of_steady": 0.7 * n} for n in (1, 2)
        ],
    }
    (folder / "summary.json").write_text(json.dumps(summary))
    reader = read(compared(tmp_path, folder))
    reader.page.wait_for_selector("#traffic .barlayer")

    def bars():
        return reader.page.eval_on_selector("#traffic .plot", "plot => plot.data.map(one => [one.x, one.y])")

    assert "70.0 tokens/s, at x1, which is 70% of the best steady goodput" in reader.text("#traffic")
    assert [row["Load"] for row in reader.rows("#points")] == ["4", "x1", "x2"]
    assert bars() == [[[61, 63, 65], [4, 11, 6]], [[61, 63, 65], [0, 9, 0]]]
    assert [(row["From"], row["To"], row["Missed"]) for row in reader.rows('[aria-label="Bursts"]')] == [
        ("62 s", "64 s", "9")
    ]
    assert [row["speed"] for row in reader.csv()] == ["", "1", "2"]
    reader.page.select_option("#traffic select", label="Speed 1")
    reader.page.wait_for_function("() => document.querySelector('#traffic .plot').data[0].y[1] === 10")
    assert "At x1, the SLO held throughout." in reader.text("#traffic")
