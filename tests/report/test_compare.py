"""`compare` over made-up results whose right answers are known, in Chromium."""

import itertools
import json
import random
from xml.etree import ElementTree

import pytest
from support.pages import compared, made_up
from support.project import paretopack

pytestmark = pytest.mark.xdist_group("compare")
# The last point is dominated by the third.
FAST = [(1, 100, 100, 50), (8, 640, 80, 100), (64, 2000, 40, 400), (128, 1800, 20, 3000)]
SLOW = [(1, 50, 50, 80), (32, 900, 30, 200)]


def systems(reader):
    return sorted({row["System"].split()[0] for row in reader.rows("#points")})


@pytest.mark.heavy
def test_no_line_claims_what_no_run_reached(read, tmp_path):
    rng = random.Random(7)
    curves = [[(2**n, *(rng.randint(1, 9) for _ in range(3))) for n in range(8)] for _ in range(8)]
    reader = read(compared(tmp_path, *(made_up(tmp_path / f"s{n}", curve) for n, curve in enumerate(curves))))
    for place in range(4):
        for line, marks in reader.curves(place):
            for (x, y), (next_x, next_y) in itertools.pairwise(line):
                assert x == next_x or y == next_y
                if place == 0:
                    assert any(max(x, next_x) <= a and max(y, next_y) <= b for a, b in marks)
                elif x != next_x:
                    assert y == (max if place == 2 else min)(b for a, b in marks if a in (x, next_x))
    looks = reader.chart(0).evaluate("p => p.data.map(t => t.marker?.symbol[0] ?? t.line.dash)")
    assert len(set(zip(looks[::2], looks[1::2], strict=True))) == 8  # with no colour


@pytest.mark.heavy
def test_filters_choose_and_other_models_and_datasets_stay_apart(read, tmp_path):
    made_up(tmp_path / "all" / "fast", FAST)
    made_up(tmp_path / "all" / "slow", SLOW, accelerator="Made-up B", framework="serve 2", division="Serviced")
    made_up(tmp_path / "all" / "stranger", SLOW, model="other")
    made_up(tmp_path / "all" / "unlike", SLOW, prompts="b")  # under the same name
    reader = read(compared(tmp_path, tmp_path / "all"))
    assert (systems(reader), "2 results for another model or dataset" in reader.text("#notice")) == (
        ["fast", "slow"],
        True,
    )
    for control, label in (("accelerator", "Made-up B"), ("software", "serve 2"), ("division", "Serviced")):
        reader.choose(control, label)
        assert (systems(reader), len(reader.curves(0))) == (["slow"], 1)
        reader.choose(control, "All")
    assert [row["Remarks"] for row in reader.rows("#points")] == ["", "", "", "dominated", "", ""]
    reader.fill(**{"from": 8, "to": 32})
    assert [marks for _, marks in reader.curves(1)] == [[[8, 640]], [[32, 900]]]
    assert reader.rows("#points")[0]["Share of peak"] == "32.0%"
    reader.choose("per", "per accelerator")
    assert reader.curves(1)[0][1] == [[8, 80]]
    reader.choose("dataset", "All, though they differ")
    assert (len(systems(reader)), "different datasets" in reader.text("#notice")) == (3, True)
    reader.choose("model", "other")
    assert systems(reader) == ["stranger"]
    reader.choose("model", "All, though they differ")
    assert (systems(reader), "different models" in reader.text("#notice")) == (["fast", "slow", "stranger"], True)
    assert reader.rows("#points")[-1]["System"] == "stranger (simulated), other"


def test_what_do_i_need(read, tmp_path):
    reader = read(compared(tmp_path, made_up(tmp_path / "fast", FAST), made_up(tmp_path / "slow", SLOW)))
    assert [row["Concurrency"] for row in reader.rows("#needs")] == ["64", "32"]
    assert [(row["Most users on one"], row["Systems for 1,000 users"]) for row in reader.rows("#needs")] == [
        ("128", "8"),
        ("32", "32"),
    ]
    reader.fill(need_ttft=100, need_speed=50, need_users=20)
    reader.page.get_by_label("Price per hour of fast").fill("23.04")
    fast, slow = reader.rows("#needs")
    # 640 tokens a second are 2.304 million an hour.
    assert list(fast.values())[1:] == ["8", "640.0", "80.0", "100.0", "80.0", "64.0", "3", "", "10.00", "2.88", "69.12"]
    assert (slow["Concurrency"], slow["Systems for 20 users"], slow["Cost per user-hour"]) == ("1", "20", "\N{EN DASH}")
    reader.fill(need_speed=50.1)
    assert [row["Concurrency"] for row in reader.rows("#needs")] == ["8", "none meets them"]
    reader.fill(need_users=-1)
    assert "Users at the same time: Give a whole number" in reader.text("#caveats")


def test_a_system_that_sheds_its_load_is_not_the_cheapest(read, tmp_path):
    path = made_up(tmp_path / "flaky", FAST) / "summary.json"
    path.write_text(path.read_text().replace('"failed": 0', '"failed": 3'))
    reader = read(compared(tmp_path, path.parent, made_up(tmp_path / "slow", SLOW)))
    assert [row["Concurrency"] for row in reader.rows("#needs")] == ["32", "too many requests failed"]
    assert "Requests failed on flaky" in reader.text("#notice")
    assert reader.rows("#points")[0]["Remarks"] == "30.0% FAILED"
    reader.fill(need_failed=30)
    assert [(row["Concurrency"], row["Failed"]) for row in reader.rows("#needs")] == [("64", "30.0%"), ("32", "0.0%")]


def test_an_agentic_curve_has_its_own_measure_and_offline_is_a_ceiling(read, tmp_path):
    path = made_up(tmp_path / "a", FAST, agentic=True) / "summary.json"
    summary = json.loads(path.read_text())
    for point in summary["points"]:
        point["e2e_avg_interactivity"] = point["tps_per_user"] / 2
    summary["points"][-1] |= {"kind": "offline", "system_tps": 2500}
    path.write_text(json.dumps(summary))
    reader = read(compared(tmp_path, path.parent))
    assert reader.curves(0)[0][1] == [[50, 100], [40, 640], [20, 2000]]
    assert all(words in reader.chart(0).text_content() for words in ("End-to-end", "Offline: 2,500"))
    assert reader.rows("#needs")[0]["Concurrency"] == "64"


def test_a_strangers_text_stays_text(read, tmp_path):
    text = '=1+1,"x"</script><img src=x onerror=alert(1)><a href="http://a.invalid">&amp;%{x}'
    fields = dict.fromkeys(("name", "model", "dataset", "organization", "division", "framework", "accelerator"), text)
    finding = dict.fromkeys(("severity", "message", "source", "rule", "remedy"), text)
    folders = [made_up(tmp_path / name, FAST, **fields, reasons=[text], findings=[finding]) for name in "ab"]
    reader = read(compared(tmp_path, *folders))
    reader.point_at(0, 0)
    assert text in reader.text("#tip")
    row = reader.csv()[0]
    assert (row["model"], row["software"], row["system_tps"]) == (f"'{text}", f"'{text}", "100")
    svg = ElementTree.fromstring(reader.saved(reader.page.get_by_role("button", name="SVG").first))
    assert (text in "".join(svg.itertext()), svg.findall(".//{*}a")) == (True, [])
    reader.page.click("#points button")
    reader.page.click("#run summary")
    reader.page.wait_for_selector("#run details[open] div")
    assert reader.page.text_content("#run").count(text) >= 8
    assert reader.page.locator("img").count() == 0


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format": 2}, "needs a newer paretopack"),
        ({"points": [{"requests": {}, "system_tps": "<b>"}]}, "points[0].system_tps"),
        ({"status": "approved"}, "status"),
    ],
)
def test_a_summary_in_another_form_is_refused_by_name(tmp_path, change, words):
    path = made_up(tmp_path / "a", FAST) / "summary.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    result = paretopack("compare", path.parent, cwd=tmp_path)
    assert (result.returncode, words in result.stderr, (tmp_path / "comparison.html").exists()) == (2, True, False)


def test_an_api_and_a_rented_system_are_on_one_scale(read, tmp_path):
    rented = made_up(tmp_path / "rack", [(10, 1000, 100, 50)], cost={"per_hour": 9, "currency": "USD"})
    prices = {"per_million_input": 1, "per_million_output": 6, "currency": "USD"}
    api = made_up(tmp_path / "api", [(5, 250, 50, 80)], cost=prices)
    summary = json.loads((api / "summary.json").read_text())
    spend = {"requests": 10, "input_tokens": 400, "cached_input_tokens": 0, "output_tokens": 100, "money": 0.001}
    summary["points"][0]["spend"] = spend
    (api / "summary.json").write_text(json.dumps(summary))
    reader = read(compared(tmp_path, rented, api))
    # 3.6 million tokens an hour for 9, and 100 tokens with their input for 0.001.
    assert [row["Cost per million tokens"] for row in reader.rows("#needs")] == ["2.50 USD", "10.00 USD"]
    assert [row["Cost per user-hour"] for row in reader.rows("#needs")] == ["0.900 USD", "1.80 USD"]
    assert "busy for more than 25.0% of the time: 21.6 million output tokens a day" in reader.text("#break-even")
    rack, paid = reader.csv("#costs-csv")
    even = [rack[f"break_even_{name}"] for name in ("against", "busy_share", "millions_per_day")]
    assert (even[0], float(even[1]), float(even[2])) == ("api (simulated)", pytest.approx(0.25), pytest.approx(21.6))
    assert (paid["price_per_million_output"], paid["price_per_hour"], float(paid["cost_per_million"])) == ("6", "", 10)
    reader.page.locator("#needs input").fill("72")
    assert "never beats api (simulated): busy all the time, it costs 2" in reader.text("#break-even")
