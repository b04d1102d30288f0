"""The server's series in the run view, in a real browser."""

import json

from support.pages import compared, made_up


def test_the_series_lie_under_the_timeline_on_its_axis_and_keep_their_gaps(tmp_path, read):
    folder = made_up(tmp_path / "one", [(16, 100, 10, 500)])
    tracks = [
        {"signal": "running", "parts": 1, "mean": [8, 8, 8, 8]},
        {"signal": "waiting", "parts": 1, "mean": [8, None, 7, 0]},
        {"signal": "kv_usage", "parts": 2, "mean": [0.5] * 4, "low": [0.25] * 4, "high": [0.75] * 4},
        {"signal": "constructor", "parts": 1, "mean": [1] * 4},
    ]
    timeline = {"duration_s": 40, "last_issue_s": 30, "window_s": None, "tokens_per_s": [100] * 4}
    timeline |= {"in_flight": [16] * 4, "failed": [0] * 4, "tracks": tracks}
    (folder / "details.json").write_text(json.dumps({"points": [{"timeline": timeline}]}))
    page = read(compared(tmp_path, folder)).page
    page.locator("button[aria-label$='open the run']").first.click()
    page.wait_for_selector("#run .strip >> nth=1 >> .scatterlayer .trace", state="attached")
    drawn = page.eval_on_selector_all("#run .strip", "plots => plots.map(plot => plot.data.map(trace => trace.y))")
    assert drawn == [[[8] * 5, [8, None, 7, 0, 0]], [[50] * 5, [25] * 5, [75] * 5]]
    places = "plots => plots.map(plot => plot._fullLayout.xaxis).map(x => Math.round(x._offset + x.l2p(20)))"
    assert len(set(page.eval_on_selector_all("#run .middle, #run .strip", places))) == 1
