"""The report of a search in Chromium, and the labels of curves that differ in their settings."""

import json

import msgspec
from support.pages import compared, made_up

from paretopack.report import tuning_page
from paretopack.submission.tuning import TuningRecord

MARKUP = "<img src=x onerror=alert(1)></script>"


def test_every_trial_is_drawn_by_its_setting_and_a_wrong_one_is_off_the_frontier(read, tmp_path):
    def trial(setting, level, speed, accelerators=1, outcome="ok"):
        figures = {"tps_per_user": speed, "system_tps": speed * level, "accelerators": accelerators}
        return {
            "setting": setting,
            "concurrency": level,
            "vars": {},
            "outcome": outcome,
            "seconds": 1,
            "run": "",
        } | figures

    trials = [trial("tp=2", 1, 100, 2), trial("tp=2", 8, 40, 2), trial("tp=1", 8, 50), trial(MARKUP, 8, 200)]
    record = {"simulated": True, "trial_s": 1, "budget": {}, "settings": 3, "starts": 3, "hours": 1, "node_hours": 1}
    record |= {"area": 1, "points": [trials[n] | {"trials": 1} for n in (0, 2)], "trials": trials, "notes": []}
    record |= {"screens": [trial(MARKUP, 8, 0, outcome="failed the accuracy screen")], "gaps": ["Too few points."]}
    record |= {"rejected": {MARKUP: "It scores 0."}}
    (path := tmp_path / "tuning.html").write_bytes(tuning_page.render(msgspec.convert(record, TuningRecord), MARKUP))
    reader = read(path)
    curve, frontier, *settings, _ = reader.chart(0).evaluate("plot => plot.data")
    assert [(one["x"], one["y"]) for one in settings] == [([100, 40], [50, 160]), ([50], [400]), ([200], [1600])]
    assert len({one["marker"]["color"] for one in settings}) == 3
    assert [one["marker"]["symbol"][0].endswith("-open") for one in settings] == [False, False, True]
    for line in (curve, frontier):
        assert (line["x"], line["y"]) == ([100, 100, 50, 50, 0], [0, 50, 50, 400, 400])
    assert reader.rows('[aria-label="Why a setting has no point"]') == [{"Setting": MARKUP, "Why": "It scores 0."}]
    assert len(reader.rows('[aria-label="Every trial"]')) == 4
    assert "not a legal curve" in reader.text("#gaps")
    assert reader.text("h1") == f"Tuning of {MARKUP} (simulated)"


def test_curves_of_one_name_are_labelled_by_the_settings_that_differ(tmp_path):
    for folder, batches in (("plain", ["64", "64"]), ("tuned", ["64", "256"])):
        made_up(tmp_path / folder, [(1, 100, 100, 50), (8, 640, 80, 100)], name="box")
        points = [{"server": {"vars": {"batch": batch, "weights": "fp8"}}} for batch in batches]
        (tmp_path / folder / "details.json").write_text(json.dumps({"points": points}))
    page = compared(tmp_path, tmp_path / "plain", tmp_path / "tuned").read_text()
    assert '"label":"box, batch=64 (simulated)"' in page
    assert '"label":"box, batch=64/256 (simulated)"' in page
