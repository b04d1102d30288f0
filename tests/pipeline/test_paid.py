"""A buyer's run against a paid API: its limits, its prices and a budget."""

import json
import re

import pytest
from support.bundles import verdict
from support.paid import PRICES, WORDS, Paid
from support.project import SAMPLES, in_process

from paretopack.analysis.tokens import TokenCounter
from paretopack.base.errors import InputError
from paretopack.config.load import load_config
from paretopack.submission.checks.terms import is_the_model


@pytest.fixture
def buyer(offline_project):
    offline_project.config["benchmark"]["accuracy"] = []
    return offline_project


def findings(summary):
    return {finding["rule"]: finding["message"] for finding in summary["findings"]}


def honest(project):
    counter = TokenCounter(project.folder / "tokenizer")
    return lambda text: counter.count([text])[0] + 5


def test_a_budget_stops_the_run_keeps_what_is_done_and_the_same_command_goes_on(buyer):
    buyer.config |= {"cost": PRICES, "budget": {"requests": 11}}
    buyer.config["sweep"]["points"] = [1, 2]
    with Paid(count=honest(buyer)) as server:
        buyer.config["endpoint"] = {"url": server.url}
        planned = in_process("plan", buyer.save()).stdout
        assert not server.requests
        output = buyer.snakemake(status=1)
        assert len(server.bill) == 1 + 2 + SAMPLES  # the probe and one point, since the next would be cut short
        assert "needs 6 requests or more, and the budget has 4 left" in output
        assert f"Spent: 7 requests, {sum(one[0] for one in server.bill)} input tokens" in output
        assert output.rstrip().endswith(f"{server.money():,.2f} USD, as the server counted.")
        buyer.run()
    assert "It will send about 12 requests" in planned
    assert "may not cover it all" in " ".join(planned.split())
    assert (len(server.bill), len(buyer.tries())) == (14, 2)
    summary, measured = buyer.summary(), server.bill[-SAMPLES:]
    assert summary["points"][1]["spend"] == {
        "requests": SAMPLES,
        "input_tokens": sum(one[0] for one in measured),
        "cached_input_tokens": sum(one[1] for one in measured),
        "output_tokens": SAMPLES * WORDS,
        "money": pytest.approx(server.money(measured)),
    }
    assert summary["cost"] == PRICES | {"currency": "USD"}
    assert summary["points"][0]["models"] == {"m": SAMPLES}
    assert not {"overbilled", "model-differs", "held-back", "spend-unknown"} & set(findings(summary))
    assert not verdict(buyer.bundle).failed
    assert b"budget" not in buyer.bundled()["workflow/sut.yaml"]


def test_a_point_that_the_budget_cuts_short_is_invalid_and_no_other_starts(buyer):
    buyer.config |= {"budget": {"tokens": 2500}}
    buyer.config["sweep"] = {"points": [1, 2], "min_duration_s": 60}
    with Paid() as server:
        buyer.config["endpoint"] = {"url": server.url}
        output = buyer.run(status=1)
    assert 2000 < server.tokens() <= 2500
    assert "concurrency 1: the budget of 2,500 tokens would be passed by the next request." in output
    assert "concurrency 2: not started, since the budget is used up." in output
    assert not any(point["measured"] for point in buyer.plan().values())


def test_overbilling_and_another_model_are_shown_as_a_share_and_as_money(buyer):
    buyer.config["cost"] = PRICES
    buyer.config["benchmark"]["sampling"]["max_tokens"] = 20
    counter = TokenCounter(buyer.folder / "tokenizer")
    with Paid(count=lambda text: 10 * counter.count([text])[0], model="m-mini", padding=WORDS) as server:
        buyer.config["endpoint"] = {"url": server.url}
        buyer.run()
    billed = server.bill[-SAMPLES:]
    true = [(prompt // 10, cached // 10, WORDS) for prompt, cached, _ in billed]
    said = [one["message"] for one in buyer.summary()["findings"] if one["rule"] == "overbilled"]
    over = sum(one[0] for one in billed) - sum(one[0] for one in true)
    assert f"900% more input tokens than the tokenizer: {over} more" in said[0]
    assert f"which cost {over * (2 + 0.5) / 2:,.2f} USD" in said[0]
    assert "100% more output tokens than the tokenizer: 16 more in the measured run, which cost 160.00 USD" in said[1]
    assert findings(buyer.summary())["model-differs"] == "'m' was asked for, but 4 of 4 replies name 'm-mini'."
    assert not verdict(buyer.bundle).failed


def test_a_provider_that_allows_four_in_flight_is_not_hammered_and_the_good_point_is_reported(buyer):
    buyer.config["sweep"] = {"points": [4, 8], "min_duration_s": 0, "min_passes": 4}
    with Paid(most_in_flight=4, retry_after="0.5", latency_s=0.1) as server:
        buyer.config["endpoint"] = {"url": server.url}
        output = buyer.run(status=1)
    assert 4 <= len(server.refusals) <= 8
    assert "fails every request" not in output
    served = "x-ratelimit-limit-requests: 500. The highest load that it served in full: concurrency 4."
    assert served in output
    partial = buyer.folder / "results" / "partial"
    summary = json.loads((partial / "summary.json").read_text())
    assert (summary["rate_limits"]["refused_at"], [point["id"] for point in summary["points"]]) == (["c8"], ["c4"])
    assert served in (partial / "report.html").read_text()


def test_waiting_for_a_rate_limit_is_in_the_figures_and_a_new_limit_measures_only_such_points_again(buyer):
    buyer.config |= {"rate_limit": {"requests_per_minute": 600}, "slo": {"tpot_s": 10}}
    buyer.config["sweep"]["points"] = [1, {"concurrency": 4, "min_passes": 6}]
    with Paid() as server:
        buyer.config["endpoint"] = {"url": server.url}
        buyer.run()
    free, held = buyer.summary()["points"]
    assert ("waiting" in free, free["goodput"]["met"], held["goodput"]["met"]) == (False, True, False)
    assert held["waiting"]["for_rate_limit_s"] > 1
    assert held["ttft_ms"]["p90"] > 300  # four slots share ten requests a second
    assert "TTFT and latency include the wait" in findings(buyer.summary())["held-back"]
    assert "load-not-held" not in findings(buyer.summary())
    assert [one["id"] for one in buyer.summary()["rate_limits"]["highest_served"]] == ["c1"]
    assert not verdict(buyer.bundle).failed
    assert (
        "Interactivity is not compared where a rate" in in_process("diff", buyer.latest, buyer.latest, "--json").stdout
    )
    buyer.config["rate_limit"]["requests_per_minute"] = 6000
    assert [point["measured"] for point in buyer.plan().values()] == [True, False]


def test_the_plan_prices_a_run_before_anything_is_sent(buyer):
    buyer.config |= {"cost": {"per_million_input": 2, "per_million_output": 10}}
    (buyer.folder / "prompts.jsonl").write_text((json.dumps({"prompt": "abc " * 1000}) + "\n") * 100)
    estimate = json.loads(in_process("plan", buyer.save(), "--json").stdout)["estimate"]
    assert (estimate["requests"], estimate["output_tokens"]) == (102, 102 * 6)
    assert estimate["input_tokens"] == pytest.approx(102 * 1000, rel=0.05)
    assert estimate["money"] == pytest.approx((estimate["input_tokens"] * 2 + 102 * 6 * 10) / 1e6)


def test_the_plan_names_a_budget_that_leaves_room_for_the_requests_in_flight(buyer):
    buyer.config |= {"cost": PRICES, "budget": {"tokens": 40_000}, "warmup": {"requests": 0}}
    buyer.config["sweep"]["points"] = [16]
    (buyer.folder / "prompts.jsonl").write_text((json.dumps({"prompt": "abc " * 1000}) + "\n") * 32)
    said = " ".join(in_process("plan", buyer.save()).stdout.split())
    buyer.config["budget"]["tokens"] = int(re.search(r"A budget of ([\d,]+) tokens leaves", said)[1].replace(",", ""))
    assert "within the budget" in " ".join(in_process("plan", buyer.save()).stdout.split())
    with Paid(count=honest(buyer)) as server:
        buyer.config["endpoint"] = {"url": server.url}
        buyer.run()


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"budget": {"money": 5}, "cost": {"per_hour": 3}}, "needs `cost.per_million_input`"),
        ({"cost": {"per_million_input": 1}}, "both `per_million_input` and `per_million_output`"),
        ({"cost": PRICES | {"per_hour": 3}}, "not both"),
        ({"cost": PRICES | {"per_million_input": 1}}, "is above `per_million_input`"),
        ({"budget": {"requests": 5}, "client": {"engine": "reference"}}, "cannot be held to this"),
        ({"budget": {"tokens": 5}, "benchmark": {"performance": "prompts.jsonl"}}, "any length could pass"),
    ],
)
def test_terms_that_could_not_be_kept_are_refused(buyer, change, said):
    buyer.config |= change
    with pytest.raises(InputError, match=said):
        load_config(buyer.save())


@pytest.mark.parametrize(
    ("named", "asked", "same"),
    [
        ("gpt-4o-2024-08-06", "gpt-4o", True),
        ("claude-3-5-haiku-20241022", "claude-3-5-haiku-latest", True),
        ("HuggingFaceTB/SmolLM2@main", "smollm2", True),
        ("gpt-4o-mini", "gpt-4o", False),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-08-06", False),
        ("llama-3.1-8b", "llama-3.1-70b", False),
        ("llama-70b-fp8", "llama-70b", False),
    ],
)
def test_a_snapshot_is_the_model_and_a_smaller_one_is_not(named, asked, same):
    assert is_the_model(named, asked) == same
