"""`paretopack diff`, on results whose figures are written here, and on the stored bundles of the first release."""

import json
import math

import numpy as np
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from scipy import stats
from support.project import ROOT, in_process

from paretopack.audit.diff import statistics
from paretopack.audit.inspect.trees import INVALID_RUN

WOBBLE = (1.0, 1.004, 0.996)


def run(level, speed=1.0, ttft=100.0, **more):
    return {
        "concurrency": level,
        "system_tps": 100.0 * level * speed,
        "tps_per_user": 100.0 * speed,
        "ttft_ms": {"p50": ttft * 0.9, "p90": ttft},
        "tpot_ms": {"p50": 9.0, "p90": 10.0},
        "requests": {"issued": 1000, "succeeded": 1000},
        "output_tokens": 50_000,
        "started_at": "2026-03-01T10:00:00+00:00",
        **more,
    }


@pytest.fixture
def result(tmp_path):
    def write(name, speed=1.0, wobble=WOBBLE, ttft=100.0, levels=(1, 4), point=None, details=None, **top):
        runs = [[run(level, speed * one, ttft / one, **point or {}) for level in levels] for one in wobble]
        repeats = [
            one | {"id": f"c{one['concurrency']}_{number}", "repeat": number, "repeat_of": f"c{one['concurrency']}"}
            for number, later in enumerate(runs[1:], 2)
            for one in later
        ]
        summary = {"format": 1, "status": "unofficial", "simulated": True, "name": name, "points": runs[0]}
        (folder := tmp_path / f"result-{len(list(tmp_path.iterdir()))}").mkdir()
        (folder / "summary.json").write_text(json.dumps(summary | {"repeats": repeats} | top))
        (folder / "details.json").write_text(json.dumps({"prompts_sha256": "a" * 64} | (details or {})))
        (folder / "report.html").touch()
        return folder

    return write


def diff(*arguments):
    ended = in_process("diff", *arguments, "--json")
    found = json.loads(ended.stdout)
    assert ended.returncode == (found["verdict"] == "worse")
    return found


def verdicts(found, figure):
    return {row["verdict"] for row in found["rows"] if row["figure"] == figure}


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({"speed": 0.9}, "worse"),
        ({"speed": 1.1}, "better"),
        ({"speed": 0.98}, "same"),
        ({"speed": 1.5, "ttft": 120}, "worse"),
        ({"ttft": 80}, "better"),
        ({"wobble": (1, 1.06, 0.94)}, "unclear"),
        ({"partial": True}, "unclear"),
        ({"speed": 1.2, "point": {"requests": {"issued": 1000, "succeeded": 800}}}, "worse"),
    ],
)
def test_the_verdict(result, changes, verdict):
    assert diff(result("a"), result("b", **changes))["verdict"] == verdict


def test_the_repeats_that_are_advised_settle_it(result):
    def noisy(count):
        values = np.linspace(-1, 1, count)
        return np.exp(0.04 * values / values.std(ddof=1)).tolist()

    needed = diff(result("a", wobble=noisy(3)), result("b", wobble=noisy(3)))["repeats_needed"]
    assert 3 < needed < 20
    assert diff(result("a", wobble=noisy(needed)), result("b", wobble=noisy(needed)))["verdict"] == "same"


def test_a_lone_points_interval_is_students():
    a, b = [100, 103, 98], [91, 88, 93]
    (change,) = statistics.between_runs([(a, b)])
    theirs = stats.ttest_ind(np.log(b), np.log(a))
    judged = statistics.judge(change, True, 0.05, 10)
    assert judged.interval == pytest.approx(np.expm1(theirs.confidence_interval(0.95)))
    assert judged.joint_interval == pytest.approx(np.expm1(theirs.confidence_interval(0.995)))


def test_many_figures_raise_few_false_alarms_even_without_a_margin():
    draw, alarms = np.random.default_rng(1), 0
    for _ in range(200):
        changes = statistics.between_runs(np.exp(draw.normal(0, 0.02, (12, 2, 3))).tolist())
        alarms += any(statistics.judge(one, True, 1e-9, 12).verdict != "unclear" for one in changes)
    assert alarms <= 14  # 92 would be expected of 12 tests at 5% each


def test_pairing_finds_a_loss_that_the_scores_alone_cannot():
    before, after = [1] * 100 + [0] * 100, [0] * 15 + [1] * 85 + [0] * 100
    assert stats.binomtest(0, 15).pvalue < 0.001
    assert statistics.judge(statistics.paired(before, after), True, 0.05, 5).verdict == "worse"
    assert statistics.judge(statistics.unpaired(0.5, 200, 0.425, 200), True, 0.05, 5).verdict == "unclear"
    assert statistics.judge(statistics.paired([1] * 5, [1] * 5), True, 0.05, 1).verdict == "unclear"


def test_one_run_each_without_its_requests_is_never_the_same(result):
    found = diff(result("a", wobble=[1]), result("b", wobble=[1]))
    assert found["verdict"] == "unclear"
    assert "only the noise within a run" in found["notes"][0]
    assert diff(result("a", wobble=[1]), result("b", 0.5, wobble=[1]))["verdict"] == "worse"


def test_cost_and_energy_are_compared_only_on_one_basis(result):
    def side(price, currency, joules, meter):
        meters = [{"meter": meter, "sources": [], "devices": 1, "joules": 1, "counted": True}]
        energy = {"joules": 1, "mean_watts": 1, "joules_per_output_token": joules, "meters": meters}
        return result("x", cost={"per_hour": price, "currency": currency}, point={"energy": energy})

    found = diff(base := side(3.6, "USD", 2, "gpu"), side(7.2, "USD", 1, "gpu"))
    assert (verdicts(found, "cost"), verdicts(found, "energy")) == ({"worse"}, {"better"})
    assert math.isclose(next(row["a"] for row in found["rows"] if row["figure"] == "cost"), 10, rel_tol=1e-3)
    found = diff(base, side(7.2, "EUR", 1, "wall"))
    assert not verdicts(found, "cost") | verdicts(found, "energy")
    assert sum("is not compared" in note for note in found["notes"]) == 2


def test_a_price_by_the_token_has_no_noise_of_timing(result):
    def priced(money, **more):
        spend = {
            "requests": 1000,
            "input_tokens": 10,
            "cached_input_tokens": 0,
            "output_tokens": 50_000,
            "money": money,
        }
        return result(
            "x", wobble=(1,), point={"spend": spend}, cost={"currency": "USD", "per_million_output": 1}, **more
        )

    assert verdicts(diff(priced(1), priced(1.2)), "cost") == {"worse"}
    assert verdicts(diff(priced(1), priced(1, speed=1.02)), "cost") == {"same"}


def test_failed_requests_are_worse_though_they_make_the_run_invalid(result):
    invalid = {"severity": "error", "rule": INVALID_RUN, "message": "It failed.", "point_ids": ["c1", "c4"]}
    broken = result("b", point={"requests": {"issued": 1000, "succeeded": 500}}, findings=[invalid])
    assert (diff(result("a"), broken)["verdict"], diff(broken, result("a"))["verdict"]) == ("worse", "unclear")


def test_a_side_that_lacks_a_figure_of_speed_is_not_the_same_and_a_slow_client_is_named(result):
    limited = {"severity": "warning", "rule": "client-limited", "message": "It held 60%.", "point_ids": ["c4_2"]}
    found = diff(result("a"), result("b", point={"ttft_ms": {}}, findings=[limited]))
    assert (found["verdict"], verdicts(found, "throughput")) == ("unclear", {"same"})
    assert "The client, and not the server, may have limited B at 4." in found["notes"]


def test_a_port_that_was_chosen_is_no_difference(result):
    def started(port, flag):
        return result(
            "x", levels=(1,), details={"points": [{"server": {"start": f"go -p {port} {flag}", "port": port}}]}
        )

    assert diff(started(41127, "-x"), started(33053, "-x"))["differences"] == []
    assert [one["b"] for one in diff(started(41127, "-x"), started(33053, "-y"))["differences"]] == ["go -p {port} -y"]


def test_a_folder_without_a_result_is_a_refusal(result, tmp_path):
    (tmp_path / "empty" / "runs").mkdir(parents=True)
    (tmp_path / "empty" / "work").mkdir()
    assert in_process("diff", result("a"), tmp_path / "empty").returncode == 2


def test_an_invalid_run_cannot_win(result):
    finding = {"severity": "error", "message": "Forged.", "rule": INVALID_RUN, "point_ids": ["c4_2"]}
    found = diff(result("a"), result("b", 2, findings=[finding]))
    assert found["verdict"] == "unclear"
    assert "B is invalid at c4: Forged." in found["notes"]


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"details": {"prompts_sha256": "b" * 64}}, "their prompts differ"),
        ({"details": {"workload": {"sampling": {"max_tokens": 8}}}}, "max_tokens is not set in A and 8 in B"),
        ({"details": {"prompts_sha256": None}, "point": {"output_tokens": 9000}}, "50 tokens in A and 9 in B"),
        ({"simulated": False}, "only one is simulated"),
        ({"levels": [8]}, "They share no point. A has 1, 4, and B has 8."),
    ],
)
def test_unlike_workloads_get_no_verdict(result, changes, said):
    ended = in_process("diff", result("a"), result("b", **changes), "--json")
    assert (ended.returncode, ended.stdout) == (2, "")
    assert said in " ".join(ended.stderr.split())


@pytest.mark.parametrize("margin", ["5", "0", "-5%", "100%", "nan", "", "five"])
def test_a_margin_must_be_a_share(result, margin):
    ended = in_process("diff", "a", "b", "--margin", margin)
    assert ended.returncode == 2
    assert "such as 5% or 0.05" in ended.stderr


@pytest.mark.parametrize("margin", ["12.5%", "12,5 %", "0.125", ".125"])
def test_a_wider_margin_takes_a_change_in(result, margin):
    found = diff(result("a"), result("b", 0.9), "--margin", margin)
    assert (found["margin"], found["verdict"]) == (0.125, "same")


def test_the_files_list_what_differs_and_keep_text_as_text(result, tmp_path):
    name, outputs = "<script>x</script> | *b* [l](u) `c`", [tmp_path / "out.md", tmp_path / "out.html"]
    a, b = result("a", system={"framework": "vLLM 1"}), result(name, 0.8, system={"framework": "vLLM 2"})
    ended = in_process("diff", a, b, "--output", outputs[0], "--output", outputs[1])
    assert ended.returncode == 1
    assert "Verdict: worse (SIMULATED)" in ended.stdout
    for text in (MarkdownIt().enable("table").render(outputs[0].read_text()), outputs[1].read_text()):
        page = BeautifulSoup(text, "html.parser")
        rows = [[cell.text for cell in row.select("td")] for row in page.select("tr")]
        assert ["B", name, "unofficial, SIMULATED, not signed", "2026-03-01 10:00 UTC", b.name] in rows
        assert ["software", "framework", "vLLM 1", "vLLM 2", "all"] in rows
        assert ["4", "throughput (tokens/s)", "400.0", "320.0", "3+3", "-20.0%"] in [row[:6] for row in rows]
        assert not page.select("script, a")
        assert str(tmp_path) not in text


def test_a_bundle_against_itself_says_that_nothing_was_measured_again():
    bundle = ROOT / "tests/formats/1-builtin/bundle.tar.gz"
    found = diff(bundle, bundle)
    assert (found["verdict"], found["same_runs"], found["differences"]) == ("same", True, [])
    ended = in_process("diff", bundle, bundle, "--signer", ROOT / "tests/formats/1/key.pub")
    assert ended.returncode == 2
