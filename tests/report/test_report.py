"""The pipeline's own report, and `compare` over real results, in Chromium."""

import json
import shutil
from xml.etree import ElementTree

import pytest
from support.bundles import unpacked, with_key
from support.endpoint import Endpoint
from support.pages import compared
from support.project import PERFORMANCE, ROOT, Project, in_process

from paretopack.bundle.signing import keys
from paretopack.simulator.batcher import Speed

pytestmark = pytest.mark.xdist_group("report")
PUBLISHED = ROOT.parent / "shared" / "published"


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    with Endpoint(Speed(step_ms=2, sequence_ms=0.2, max_batch=16)) as endpoint:
        project = with_key(Project(tmp_path_factory.mktemp("report") / "project", endpoint.url))
        endpoint.on_request = lambda path, headers, body: setattr(
            endpoint.simulator,
            "faults",
            {"http-500": 1} if PERFORMANCE in str(body) and len(endpoint.prompts(PERFORMANCE)) == 2 else {},
        )
        project.config |= {
            "sweep": {"points": [1, 4, 16, 64], "min_duration_s": 0.3, "offline": "elected", "rates": [50]},
            "client": {"max_error_rate": 0.5},
            "deployment": {"tensor_parallel": 2},
            "cost": {"per_hour": 36, "currency": "EUR"},
            "slo": {"latency_s": 10, "percentile": 50},
        }
        project.run()
    return project


def number(text):
    return float(text.replace(",", "").split()[0].rstrip("%"))


def test_the_first_screen_says_how_the_result_stands(done, read):
    reader = read(done.latest / "report.html", viewport={"width": 375, "height": 700}, color_scheme="dark")
    said = reader.text("#standing")
    assert all(words in said for words in ("Unofficial", "Simulated", done.summary()["reasons"][0]))
    box = reader.page.locator("#standing").bounding_box()
    assert box["y"] + box["height"] < 700
    assert reader.page.evaluate("document.documentElement.scrollWidth") == 375


def test_the_charts_the_table_and_the_csv_have_the_summarys_figures(done, read):
    reader, points = read(done.latest / "report.html"), done.summary()["points"]
    figures = [(p["concurrency"], p["system_tps"], p["tps_per_user"], p["ttft_ms"]["p90"]) for p in points[:4]]
    for place, (x, y) in enumerate([(2, 1), (0, 1), (0, 3), (0, 2)]):
        assert reader.curves(place)[0][1] == [[point[x], point[y]] for point in figures]
    assert all(words in reader.chart(1).text_content() for words in ("Medium", "High", "Offline (elected)"))
    for row, line, point in zip(reader.rows("#points"), reader.csv(), points, strict=True):
        assert number(row["Tokens/s"]) == pytest.approx(point["system_tps"], rel=0.001)
        assert number(row["TTFT P90 (ms)"]) == pytest.approx(point["ttft_ms"]["p90"], rel=0.006)
        assert (float(line["system_tps"]), line["simulated"], row["SLO"]) == (point["system_tps"], "true", "met")
    assert reader.csv()[0]["accuracy"] == "sums=1.0"
    best = max(points[1:4], key=lambda point: point["system_tps"])
    cost = reader.rows("#needs")[0]["Cost per million tokens"]
    assert (number(cost), cost[-3:]) == (pytest.approx(10_000 / best["system_tps"], rel=0.005), "EUR")


@pytest.mark.heavy
def test_hovering_gives_the_share_of_the_peak_and_a_click_opens_the_run(done, read):
    reader, points = read(done.latest / "report.html"), done.summary()["points"][:4]
    place = reader.point_at(1, 0)
    share = points[0]["system_tps"] / max(point["system_tps"] for point in points)
    assert f"Share of its peak\n{share:.1%}" in reader.text("#tip")
    reader.page.mouse.click(*place)
    reader.page.wait_for_selector("#run .plot.low .scatterlayer .trace")
    said = reader.text("#run")
    for words in (
        "Concurrency 1",
        "http_500\n1",
        "Tensor parallel\n2",
        "Load held",
        "Warm-up:",
        "Drain:",
        "Node type 1",
    ):
        assert words in said
    assert "100.0%; meets its target of 90.00%" in said
    assert number(reader.rows("#run")[0]["P99"]) == pytest.approx(points[0]["ttft_ms"]["p99"], rel=0.006)


@pytest.mark.heavy
def test_the_keyboard_alone_reaches_a_run_and_comes_back(done, read):
    reader = read(done.latest / "report.html")
    keyboard = reader.page.keyboard
    for _ in range(20):
        keyboard.press("Tab")
        if reader.chart(1).evaluate("plot => plot === document.activeElement"):
            break
    for key in ("ArrowRight", "ArrowRight"):
        keyboard.press(key)
    assert "Concurrency 4," in reader.text("#tip")
    keyboard.press("Enter")
    assert reader.text("#run-title").endswith("Concurrency 4")
    keyboard.press("Escape")
    keyboard.press("ArrowRight")
    assert "Concurrency 16," in reader.text("#tip")


def test_an_exported_chart_says_that_it_is_simulated(done, read):
    reader = read(done.latest / "report.html")
    svg, png = (reader.saved(reader.page.get_by_role("button", name=kind).first) for kind in ("SVG", "PNG"))
    assert "sut (simulated): unofficial, simulated, signature not checked" in "".join(
        ElementTree.fromstring(svg).itertext()
    )
    assert (png[1:4], int.from_bytes(png[16:20])) == (b"PNG", 1920)


@pytest.mark.heavy
def test_a_bundle_its_output_and_its_tree_give_one_curve(done, read, tmp_path):
    paths = [done.bundle, done.folder / "results", done.latest / "submission"]
    result = in_process("compare", *paths, "--signer", done.folder / "key.pub", "--output", tmp_path / "all.html")
    assert result.returncode == 0, result.stderr
    reader = read(tmp_path / "all.html")
    assert "1 not signed, 2 trusted signer" in reader.text("#tally")
    assert all("not recomputed" in said for said in (reader.text("#unchecked"), " ".join(result.stdout.split())))
    assert str(done.folder) not in (tmp_path / "all.html").read_text()
    assert "verified" not in result.stdout + reader.text("header")
    first, *others = (marks for _, marks in reader.curves(0))
    assert len(others) == 2
    for marks in others:
        assert marks == [pytest.approx(pair) for pair in first]
    assert [row["Remarks"].startswith("INVALID") for row in reader.rows("#points")[-4:]] == [True] + [False] * 3


def test_a_signature_counts_only_for_a_trusted_key_and_the_files_shown(done, read, tmp_path):
    keys.generate_key(tmp_path / "other")
    assert "Unknown signer" in compared(tmp_path, done.bundle, signers=[tmp_path / "other.pub"]).read_text()
    edited = shutil.copytree(done.latest, tmp_path / "edited")
    (edited / "summary.json").write_text(json.dumps(done.summary() | {"status": "official"}))
    swapped = shutil.copytree(done.latest, tmp_path / "swapped") / "bundle.tar.gz"
    swapped.write_bytes(swapped.read_bytes() + b"\0")
    loose = unpacked(done.bundle, tmp_path / "loose")
    assert "Not signed" in compared(tmp_path, loose).read_text()
    shutil.copy(edited / "summary.json", loose)
    assert in_process("inspect", loose).returncode == 1
    for path in (swapped, loose, edited):
        page = compared(tmp_path, path, signers=[done.folder / "key.pub"], status=1)
        assert ("Signature FAILED" in page.read_text(), "Trusted signer" in page.read_text()) == (True, False)
        assert str(tmp_path) not in page.read_text()
    reader = read(page)
    assert "may not be the signer's figures" in reader.text("#notice")
    assert reader.text("#standing .badge") == "Said to be official"
    assert reader.rows("#needs")[0]["Concurrency"] == "signature failed"


def test_an_earlier_format_and_a_clients_run_folder_open(read, tmp_path):
    paths = [
        ROOT / "tests" / "formats" / "1" / "bundle.tar.gz",
        ROOT / "tests" / "reference-client" / "perf-accuracy-c4",
    ]
    for path in paths:
        reader = read(compared(tmp_path, path))
        reader.page.click("#points button")
        assert "Percentiles" in reader.text("#run")


@pytest.mark.skipif(not PUBLISHED.is_dir(), reason="the published point is not beside this checkout")
def test_a_published_tree_is_shown_as_submitted(read, tmp_path):
    reader = read(compared(tmp_path, PUBLISHED))
    theirs = json.loads(next(PUBLISHED.rglob("result_summary.json")).read_text())
    (row,) = reader.csv()
    assert (row["status"], row["accelerator"], row["division"]) == ("as submitted", "NVIDIA GB300", "Standardized")
    assert float(row["system_tps_per_accelerator"]) == pytest.approx(theirs["tps"] / 72)
    assert float(row["system_tps_per_kw"]) > 0
    assert (row["share_of_peak"][:5], "512 of 8,192" in reader.text("#notice")) == ("0.209", True)
