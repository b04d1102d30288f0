"""A comparison as a buyer uses it, in Chromium. Opening a page costs seconds, so each test goes on for a while."""

import json
import shutil

import pytest
import yaml
from support.pages import compared, made_up, with_points
from support.project import ROOT

from paretopack.analysis.curve import SIMULATED
from paretopack.audit.inspect.results import results_in
from paretopack.report import overview
from paretopack.report.page_data import page_data

pytestmark = pytest.mark.xdist_group("buyer")
DASH = "\N{EN DASH}"
NOTE = "A stand-in answered; no model ran."


def judged(met):
    return {"goodput": {"met": met, "share": 1, "qps": 1, "system_tps": 1, "within": {}}}


def scored(**scores):
    return {"accuracy": [{"dataset": name, "scorer": "exact", "score": score} for name, score in scores.items()]}


def two_systems(top):
    """The quick one is wrong half the time. The careful one misses its SLO at its highest point."""
    careful = made_up(
        top / "careful",
        [(1, 100, 100, 50), (8, 640, 80, 233.04), (64, 2000, 40, 400)],
        slo={"ttft_s": 0.3},
        organization="Acme",
        simulated=False,
    )
    quick = made_up(top / "quick", [(1, 200, 200, 40), (32, 3000, 90, 200)], simulated=False)
    with_points(careful, judged(True) | scored(sums=0.95), judged(True), judged(False) | scored(sums=0.94))
    return careful, with_points(quick, scored(sums=0.5), scored(sums=0.5))


def tree(top, note, runs=("perf-accuracy-c4",)):
    for run in runs:
        folder = shutil.copytree(ROOT / "tests" / "reference-client" / run, top / "results" / "rack" / "m" / run)
        (folder / "point.yaml").write_text(yaml.safe_dump({"model_name": "theirs", "dataset": "d"}))
        described = {"system_name": "rack", "node_types": [{"sw_notes": note}], "max_supported_concurrency": 2048}
        (folder / "system_desc.json").write_text(json.dumps(described | {"tps_utilization": 1.0}))
    return top


def test_the_answer_starts_from_the_slo_weighs_accuracy_and_is_kept_in_the_address(read, tmp_path):
    reader = read(compared(tmp_path, *two_systems(tmp_path)))
    page, price = reader.page, reader.page.get_by_label("Price per hour of careful")
    assert reader.column("#needs", "Concurrency") == ["32", "8"]
    assert reader.column("#needs", "SLO") == ["none set", "met"]
    assert reader.column("#needs", "Accuracy") == ["50.0%", "94.0% (lowest of other points)"]
    assert "quick scores 50.0% on sums, and careful 94.0%" in reader.text("#caveats")
    reader.choose("need-own", "are ignored")
    assert (reader.rows("#needs")[1]["Concurrency"], reader.rows("#needs")[1]["SLO"]) == ("64", "MISSED")
    reader.fill(need_accuracy=90, need_ttft=233)
    assert reader.column("#needs", "Concurrency") == ["8", "accuracy too low"]

    # 640 tokens a second are 2.304 million an hour.
    for text, cost, fault in (
        *((text, DASH, "above 0") for text in ("0", "-5", "two")),
        ("2,304", DASH, "Type 2304 or 2.304."),
        *((text, "1,000", "") for text in ("2304", "2,304.00", "2.304,00", "2 304", " \uff12\uff13\uff10\uff14 ")),
        ("23,04", "10.00", ""),
    ):
        price.fill(text)
        said = reader.text("#needs .fault >> nth=0")
        assert (reader.rows("#needs")[0]["Cost per million tokens"], fault in said, bool(said)) == (
            cost,
            True,
            bool(fault),
        )
    row, other = reader.csv("#costs-csv")
    wanted = {"concurrency": "8", "price_per_hour": "23.04", "limit_ttft_p90_ms": "233", "systems": "125"}
    assert ({name: row[name] for name in wanted}, other["why_none"]) == (wanted, "accuracy too low")

    page.click("#legend button >> nth=1")
    reader.fill(to=32)
    answer, address = reader.rows("#needs"), page.url
    page.click("#needs button")
    page.go_back()
    page.wait_for_selector("#run", state="hidden")
    assert page.url == address
    page.go_forward()
    page.wait_for_selector("#run")
    page.reload()
    reader.drawn()
    assert (reader.text("#run-title"), reader.rows("#needs")) == ("careful: Concurrency 8", answer)
    page.click("#run button")
    page.wait_for_url(address)
    assert [one.input_value() for one in (price, page.locator("#need-ttft"), page.locator("#to"))] == [
        "23,04",
        "233",
        "32",
    ]
    assert reader.text('#legend [aria-pressed="true"]') == "quick"
    page.evaluate("location.hash = 'need-ttft=45&per=none&model=gone&run=none'")
    page.wait_for_selector("#needs >> text=none meets them")
    assert (reader.column("#needs", "Concurrency"), price.input_value()) == (["1", "none meets them"], "")
    page.emulate_media(media="print")
    assert all(page.is_visible(one) for one in ("#need-ttft", "#to", "#legend button >> nth=0"))


def test_a_point_that_was_held_back_counts_for_no_users_and_no_pace(read, tmp_path):
    held = {"severity": "warning", "rule": "held-back", "message": "They waited.", "point_ids": ["c8"]}
    folder = made_up(tmp_path / "a", [(1, 300, 350, 50), (8, 320, 420, 900)], findings=[held])
    reader = read(compared(tmp_path, folder))
    assert [reader.column("#needs", name) for name in ("Concurrency", "Most users on one")] == [
        ["8 (held back)"],
        ["1"],
    ]
    reader.page.fill("#need-speed", "400")
    reader.page.wait_for_function("document.querySelector('#needs').textContent.includes('none meets them')")


def test_on_a_phone_the_overview_says_what_compares_and_how_far_to_trust_it(read, tmp_path):
    long = scored(**{f"a_dataset_with_a_long_name_{n}": 0.5 for n in range(5)})
    paths = [
        made_up(tmp_path / "agent", [(4, 100, 25, 50)], agentic=True, model="a"),
        with_points(made_up(tmp_path / "lone", [(64, 900, 20, 50)], max_concurrency=2048, organization="Acme"), long),
        made_up(tmp_path / "other", [(1, 90, 90, 50), (2, 80, 40, 60)], model="n"),
        made_up(tmp_path / "unlike", [(1, 90, 90, 50)], prompts="b", dataset="e"),
        tree(tmp_path / "tree", NOTE, ("perf-accuracy-c4", "failed-requests-c8")),
    ]
    reader = read(path := compared(tmp_path, *paths), viewport={"width": 375, "height": 700})
    page, said = reader.page, reader.text("header")
    assert str(tmp_path) not in path.read_text()
    for words in ("no two of these", "never share a chart", "a on d, agentic", "by Acme", "1 invalid run", NOTE):
        assert words in said
    assert page.locator("#standing").evaluate("box => box.scrollHeight <= box.clientHeight")
    page.get_by_role("button", name="Show all 4 single-turn").click()
    reader.drawn()
    assert reader.column("#points", "Share of peak") == [DASH, "100.0%", "88.9%", DASH, DASH, DASH]
    assert [(row["simulated"], row["notes"]) for row in reader.csv()[-3:]] == [("true", ""), ("", NOTE), ("", NOTE)]
    exported = reader.words_of_chart()
    for words in ("may be simulated, 1 invalid run, not signed", "Dominated: another", "An invalid run, which"):
        assert words in exported

    page.wait_for_selector("#points.wide")
    assert page.locator("#needs").evaluate("box => box.scrollWidth <= box.clientWidth")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert page.locator('#points [data-title="Accuracy"]').first.bounding_box()["width"] < 250
    assert reader.column("#points", "Accuracy")[0] == "50.0% in 5 scores"
    heights = page.locator("button:visible, input:visible, select:visible, summary:visible").evaluate_all(
        "all => all.map(one => one.getBoundingClientRect().height)"
    )
    assert min(heights) >= 44


@pytest.mark.parametrize(
    ("note", "simulated", "badge"),
    [(SIMULATED, True, "Simulated"), (NOTE, None, "May be simulated"), ("Driver 570.", None, "Not signed")],
)
def test_a_tree_is_never_said_not_to_be_simulated(tmp_path, note, simulated, badge):
    ((row,),) = overview.groups(page_data(results_in(tree(tmp_path, note), [])))
    assert (row.result["simulated"], row.badges[1][0], row.notes) == (simulated, badge, [note])


@pytest.mark.heavy
def test_a_run_shows_only_its_own_findings(read, tmp_path):
    """Those of the first release name no ids."""
    findings = [
        {"message": "Point 1: 3 of 9 were late.", "points": [1, 8]},
        {"message": "Only the second.", "points": [8]},
        {"message": "At 20.5 requests/s: the queue grew."},
        {"message": "Of every point."},
    ]
    points = [(1, 100, 100, 50), (8, 640, 80, 100), (None, 300, 90, 70)]
    folder = made_up(tmp_path / "old", points, findings=[{"severity": "warning"} | one for one in findings])
    reader = read(compared(tmp_path, with_points(folder, {}, {}, {"kind": "rate", "rate": 20.5})))
    for place, own in enumerate((["3 of 9"], ["only for concurrency 1", "Only the second"], ["queue grew"])):
        reader.page.click(f"#points button >> nth={place}")
        said = reader.text("#run")
        every = ("3 of 9", "only for concurrency 1", "Only the second", "queue grew", "Of every point")
        assert ([words for words in every if words in said], "1 finding about the whole" in said) == (own, True)
        reader.page.go_back()


@pytest.mark.heavy
def test_a_crowded_chart_has_its_marks_where_plotly_would_put_them(read, tmp_path):
    for curve in range(1, 15):
        made_up(tmp_path / "all" / f"s{curve:02}", [(n, 100 * curve * n**0.5, curve / n, 50) for n in range(1, 33)])
    reader = read(compared(tmp_path, tmp_path / "all"))
    chart = reader.chart(1)
    chart.scroll_into_view_if_needed()
    x, y, on, beside = chart.evaluate("""plot => {
        const {xaxis, yaxis} = plot._fullLayout, pen = plot.querySelector("canvas").getContext("2d");
        const [x, y] = [xaxis._offset + xaxis.d2p(4), yaxis._offset + yaxis.d2p(2800)];
        return [x, y, ...[-1, -12].map(up => pen.getImageData(x, y + up, 1, 1).data[3])];
    }""")
    assert (on, beside) == (255, 0)
    chart.click(position={"x": x, "y": y})
    assert reader.text("#run-title") == "s14 (simulated): Concurrency 4"
    reader.page.go_back()
    reader.fill(to=2)
    assert (chart.locator("canvas").count(), chart.locator(".point").count()) == (0, 28)


@pytest.mark.heavy
def test_the_chosen_arrivals_are_kept_and_a_contradicted_point_is_no_answer(read, tmp_path):
    finding = {"severity": "error", "rule": "contradiction", "message": "It ends first.", "point_ids": ["c8"]}
    points = [(1, 100, 100, 50), (8, 640, 80, 100), (None, 300, 90, 70), (None, 400, 90, 70)]
    came = {"qps": 3, "late_ms": {}, "step_s": 1, "requests": [5, 5], "missed": [], "bursts": [], "other_bursts": 0}
    uneven = [{"kind": "rate", "rate": rate, "gap_cv": 2, "arrivals": came} for rate in (3, 4)]
    folder = made_up(tmp_path / "a", points, findings=[finding], reasons=["It ends first.", "It is made up."])
    reader = read(compared(tmp_path, with_points(folder, {}, {}, *uneven)))
    assert (reader.column("#needs", "Concurrency"), "1 invalid run" in reader.text("#standing")) == (["1"], True)
    assert reader.page.input_value("#traffic select") == "r4"
    reader.page.select_option("#traffic select", "r3")
    reader.page.click("#standing a")
    reader.page.reload()
    assert reader.page.input_value("#traffic select") == "r3"
