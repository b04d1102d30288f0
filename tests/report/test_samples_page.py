"""The report of results without tokens, in a real browser."""

import json

import pytest
from support.pages import compared, made_up


def point(name, concurrency, per_s, p90, **more):
    figures = {"samples_per_s": per_s, "latency_ms": {"p90": p90, "p99": 2 * p90}, "audio_s_per_s": 10 * per_s}
    return {"id": name, "concurrency": concurrency, "samples": 600, "requests": {"issued": 600}} | figures | more


@pytest.fixture
def page(tmp_path, read):
    points = [point("c1", 1, 10, 100), point("c4", 4, 30, 150), point("c8", 8, 25, 400)]
    points += [point("r20", None, 20, 120, kind="rate", rate=20), point("offline", 60, 50, 9000, kind="offline")]
    named = {"single_stream": "c1", "server": "r20", "offline": "offline"}
    scenarios = {name: {"point_id": one, "samples_per_s": 0, "latency_ms": {}} for name, one in named.items()}
    speech = made_up(
        tmp_path / "speech", [], sample="recording", scenarios=scenarios, cost={"currency": "USD", "per_hour": 3.6}
    )
    summary = json.loads((speech / "summary.json").read_text())
    (speech / "summary.json").write_text(json.dumps(summary | {"points": points}))
    return read(compared(tmp_path, speech, made_up(tmp_path / "chat", [(1, 100, 100, 50)], prompts="b")))


def test_the_curve_is_samples_against_latency_and_tokens_never_share_it(page):
    ((line, marks),) = page.curves(0)
    assert sorted(marks) == [[100, 10], [120, 20], [150, 30], [400, 25]]
    assert line == [[100, 10], [120, 10], [120, 20], [150, 20], [150, 30]]
    assert page.column("#points", "Remarks") == ["", "", "dominated", "", ""]
    assert "token" not in page.text("main").lower()
    assert [row["samples_per_s"] for row in page.csv()] == ["10", "30", "25", "20", "50"]
    page.choose("kind", "single-turn")
    assert (page.curves(0)[0][1], "sample" in page.text("#needs").lower()) == ([[100, 100]], False)
    assert not page.page.is_visible("#scenarios")


def test_no_fleet_is_sized_by_a_closed_loop_beyond_a_rate_that_missed_the_slo(tmp_path, read):
    def judged(name, concurrency, per_s, met, **more):
        return point(
            name,
            concurrency,
            per_s,
            10,
            qps=per_s,
            goodput={"met": met, "qps": per_s, "share": 1, "system_tps": None, "within": {}},
            **more,
        )

    points = [judged("c1", 1, 140, True), *(judged(f"r{n}", None, n, n == 50, kind="rate", rate=n) for n in (50, 60))]
    folder = made_up(tmp_path / "clicks", [], sample="request", slo={"latency_s": 0.08})
    summary = json.loads((folder / "summary.json").read_text())
    (folder / "summary.json").write_text(json.dumps(summary | {"points": points}))
    page = read(compared(tmp_path, folder))
    page.fill(need_users=1000)
    assert page.column("#needs", "Systems for 1,000 samples/s") == ["20"]


def test_each_scenario_has_its_cost_at_the_price_that_is_typed(page):
    assert page.column("#scenarios", "Scenario") == ["SingleStream", "Server", "Offline"]
    assert page.column("#scenarios", "Cost per million samples") == ["100.00 USD", "50.00 USD", "20.00 USD"]
    page.page.fill("#needs input", "7.2")
    assert page.column("#scenarios", "Cost per million samples") == ["200.00 USD", "100.00 USD", "40.00 USD"]
    page.page.get_by_role("button", name="Offline: open the run").first.click()
    assert ("Throughput (samples/s)" in page.text("#run"), "TTFT" in page.text("#run .tiles")) == (True, False)


def test_a_limit_on_latency_and_a_needed_rate_give_the_systems_and_their_cost(page):
    page.fill(need_ttft=130, need_users=50)
    (row,) = page.rows("#needs")
    assert (row["Load"], row["Systems for 50 samples/s"], row["Cost per hour for 50 samples/s"]) == (
        "20/s",
        "3",
        "10.80 USD",
    )
    (saved,) = page.csv("#costs-csv")
    assert (saved["limit_latency_p90_ms"], saved["samples_per_s"], saved["cost_per_million"]) == ("130", "20", "50")
