"""What a bundle shows beside its figures: the report, the READMEs, the findings, the workflow and the tries."""

import hashlib
import json
import re
import shutil
from pathlib import Path
from unittest import mock

import pytest
from support.bundles import edit, forged, unpacked, verdict, with_key
from support.endpoint import Endpoint
from support.project import ROOT, Project, in_process, reproduce

from paretopack.audit.verify.known_digests import check_known_digests
from paretopack.audit.verify.maker import Maker
from paretopack.audit.verify.opened import Supplied, open_bundle
from paretopack.audit.verify.page import check_report
from paretopack.base import files
from paretopack.bundle.manifest import read_manifest
from paretopack.bundle.signing import keys
from paretopack.bundle.verdict import Verdict
from paretopack.config import presets
from paretopack.submission.summary import read_summary

pytestmark = pytest.mark.xdist_group("side-doors")
FIRST_RELEASE = ROOT / "tests" / "formats" / "1-builtin"


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    """Point 1 is measured four times, and try 2 is deleted. Point 2 and a rate are withdrawn from an earlier bundle."""
    with Endpoint() as endpoint:
        project = with_key(Project(tmp_path_factory.mktemp("doors") / "project", endpoint.url))
        project.config["system"] = {"capture": "local", "node_types": {"host_processor_model_name": "Raspberry Pi 4"}}
        project.config["sweep"] |= {"points": [1, 2], "rates": [200]}
        project.run()
        del project.config["sweep"]["rates"]
        project.first = project.summary()
        project.earlier = Path(shutil.copytree(project.latest, project.folder / "earlier")) / "bundle.tar.gz"
        project.config["submission"]["extends"] = "earlier/bundle.tar.gz"
        for point in ({"attempt": 2}, {"attempt": 3, "min_passes": 2}, {"attempt": 4}):
            if point["attempt"] == 4:
                shutil.rmtree(next(path for path in project.tries() if path.name == "2"))
            project.config["sweep"]["points"] = [{"concurrency": 1, **point}]
            project.run()
    project.key, project.public = project.folder / "key", project.folder / "key.pub"
    return project


def checked(done, tmp_path, *changes):
    bundle = forged(done.bundle, done.key, tmp_path, lambda top: [change(top) for change in changes])
    return verdict(bundle, done.public, [done.earlier])


def replace(pattern, old, new):
    def change(top):
        (path,) = top.glob(pattern)
        text, count = re.subn(old, new, path.read_text(), count=1)
        assert count, old
        path.write_text(text)

    return change


def append(name, text):
    def change(top):
        with (top / name).open("a") as file:
            file.write(text)

    return change


def as_another_version(top):
    """As a forger would who has read the code: the manifest names the changed source, too."""
    for name in ("report/html.py", "report/page/main.js"):
        append(f"workflow/src/paretopack/{name}", "\n")(top)
    source = files.files_under(top / "workflow")
    source = {n: p for n, p in source.items() if not n.startswith(("inputs/", "sut.yaml", "requirements.txt"))}
    edit("manifest.json", "source_sha256", files.sha256_json(files.digests(source)))(top)


def test_an_honest_bundle_passes_strict_once_nothing_is_unchecked(done):
    command = ["verify", done.bundle, "--signer", done.public, "--strict"]
    assert in_process(*command).returncode == 1  # the earlier bundle is not at hand
    result = in_process(*command, "--data", done.earlier)
    assert result.returncode == 0, result.stdout
    assert "host_processor_model_name is declared as 'Raspberry Pi 4', but capture found" in result.stdout
    assert "tries 2" not in result.stdout
    assert "c1, try 2, missing" in result.stdout
    assert "built-in engine" in result.stdout
    assert "Set client.engine" not in result.stdout


def test_every_try_is_shown_with_its_figures(done):
    tries = json.loads(in_process("verify", done.bundle, "--json").stdout)["tries"]
    assert [(one["point_id"], one["number"], one["state"]) for one in tries] == [
        ("c1", 1, "unused"),
        ("c1", 2, "missing"),
        ("c1", 3, "other settings"),
        ("c1", 4, "used"),
        ("c1", None, "replaced"),
        ("c2", None, "withdrawn"),
        ("r200", None, "withdrawn"),
    ]
    first, second, at_rate = (point["system_tps"] for point in done.first["points"])
    rates = [one["figures"] and one["figures"]["system_tps"] for one in tries]
    assert rates == [first, None, mock.ANY, done.summary()["points"][0]["system_tps"], first, second, at_rate]
    assert rates[2] > 0
    assert re.search(rf"withdrawn</td><td[^>]*>{second:,.1f} tokens/s", (done.latest / "report.html").read_text())


def test_a_withdrawn_points_figures_are_held_against_the_earlier_bundle(done, tmp_path):
    def lower(top):
        replace("manifest.json", r'(?s)("lineage".*?"system_tps": )[\d.]+', r"\g<1>1.0")(top)

    assert [line for line in checked(done, tmp_path, lower).failed if "had other figures" in line]


def test_another_version_alone_fails_nothing_and_is_unchecked(done, tmp_path):
    result = checked(done, tmp_path, as_another_version, replace("report.html", "</body>", "\n</body>"))
    assert result.failed == []
    assert [line.partition(":")[0] for line in result.not_checked] == ["workflow/", "report.html"]


def test_words_findings_and_marks_must_agree_whichever_version_wrote_them(done, tmp_path):
    result = checked(
        done,
        tmp_path,
        as_another_version,
        append("README.md", "\nPeak: 99,999 tokens/s.\n"),
        replace("submission/*/*/docs/README.md", "MLCommons has not reviewed them", "MLCommons approved them"),
        replace("submission/*/*/docs/software_disclosure.md", "SIMULATED", "Measured"),
        replace("submission/*/*/results/*/*/r1/system_desc.json", r'"simulated": true,', ""),
        edit("summary.json", "findings", []),
    )
    for words in (
        "README.md: line",
        "MLCommons approved",
        "does not say that the results are SIM",
        "simulated is missing",
    ):
        assert [line for line in result.failed if words in line], (words, result.failed)
    assert "summary.json: its findings leave out simulated" in result.failed


def test_changed_and_added_files_are_named(done, tmp_path):
    added = ["CERTIFICATE.md", "runs/NOTE", "workflow/inputs/tokenizer/x.py", "workflow/scripts/extra.py"]
    changed = ["workflow/Snakefile", "workflow/rules/measure.smk", "workflow/scripts/all.py"]
    result = checked(
        done,
        tmp_path,
        *(append(name, "# more\n") for name in added + changed),
        lambda top: (next(top.glob("submission/*/*/src/*")) / "PRIZE.md").touch(),
        replace("workflow/requirements.txt", r"numpy==.*", "numpy==0.1\n--index-url http://elsewhere.invalid"),
    )
    assert result.failed == []
    said = "\n".join(result.not_checked)
    for name in (*added, *changed, "PRIZE.md", "--index-url", "not the file that its manifest names"):
        assert name.removeprefix("workflow/") in said


def test_a_dropped_warning_fails_and_a_reworded_one_is_unchecked(done, tmp_path):
    def change(findings):
        findings = [one for one in findings if one["rule"] != "declared-value"]
        findings[-1]["message"] = "All is well."
        return findings

    result = checked(done, tmp_path, edit("summary.json", "findings", change))
    assert "summary.json: its findings leave out declared-value" in result.failed
    assert [line for line in result.not_checked if "All is well." in line]


@pytest.fixture(scope="module", params=["installed", "first release", "unknown"])
def drawn(request, done, tmp_path_factory):
    bundle = FIRST_RELEASE / "bundle.tar.gz" if request.param == "first release" else done.bundle
    top = unpacked(bundle, tmp_path_factory.mktemp("drawn"))
    if request.param == "unknown":
        as_another_version(top)
    summary = read_summary((top / "summary.json").read_bytes(), "summary.json")
    return Maker(top, read_manifest(top)), summary, (top / "report.html").read_text()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (r'"system_tps":[\d.]+', '"system_tps":9999.0'),
        (r'"status":"unofficial"', '"status":"official"'),
        (r'"simulated":true', '"simulated":false'),
        (r'"findings":\[', '"findings":[],"was":['),
        (r'"accuracy":"\d+', '"accuracy":"7'),
        (r">Unofficial<", ">Official<"),
        (r'(?s)<span class="badge bad">Simulated</span>.*?</ul>', "</summary>"),
        (r"(<tr><td>1</td><td>[^<]*</td><td>)[^<]*", r"\g<1>90.0"),
        (r"</h1>", "</h1><p>Peak: 98,765 tokens/s</p>"),
        (r"</h1>", "</h1><p>Certified by MLCommons</p>"),
        (r"</h1>", '</h1><img src="data:,">'),
        (r"<h1>", '<h1 onclick="x()">'),
        (r"</head>", "<style>#standing { display: none }</style></head>"),
        (r"</body>", "<script>results[0].points[0].system_tps *= 2</script></body>"),
        (r"point\.(throughput|system_tps)", "2 * point.throughput"),
        (r"(?s).*", "The fastest ever."),
    ],
)
def test_a_report_that_shows_anything_else_fails_whichever_version_drew_it(drawn, old, new):
    maker, summary, page = drawn
    (maker.folder / "report.html").write_text(page)
    replace("report.html", old, new)(maker.folder)
    check_report(maker, summary, result := Verdict())
    assert result.failed


def test_a_bundle_of_the_first_release_passes_strict():
    result = in_process("verify", FIRST_RELEASE / "bundle.tar.gz", "--signer", FIRST_RELEASE / "key.pub", "--strict")
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize(
    ("preset", "where", "words"),
    [
        ("gpt-oss-120b", "not_checked", "MLCommons publishes 50732becd3190df1ba056e6b050345eb"),
        ("gpt-oss-120b", "notes", "and not e4cd6cef6dd975f3e50c85b3279b358b"),
        ("deepseek-r1", "notes", "and not 36facfae"),
        ("kimi-k3", "not_checked", "The tokenizer of kimi-k3: no digest of it is known"),
        ("llama3_1-8b", "not_checked", "cnn_dailymail of llama3_1-8b: no digest of it is known"),
        ("llama3_1-8b", "passed", "tokenizer: tokenizer.json has the MD5"),
    ],
)
def test_a_presets_files_are_compared_with_published_digests(done, tmp_path, preset, where, words):

    opened = open_bundle(unpacked(done.bundle, tmp_path), Supplied())
    curve = mock.Mock(model_name=preset, tokenizer=f"{presets.official_benchmark(preset).tokenizer.name} at main")
    own = [hashlib.md5((done.folder / "tokenizer" / "tokenizer.json").read_bytes()).hexdigest()]
    known = (lambda *_: own) if where == "passed" else presets.published_md5
    with mock.patch.object(presets, "published_md5", known):
        check_known_digests(opened, curve, result := Verdict(summary=read_summary(done.bundled()["summary.json"], "")))
    assert [line for line in getattr(result, where) if words in line], result


def test_a_damaged_bundle_gets_an_auditors_remedy(done, tmp_path):
    bundle = forged(done.bundle, done.key, tmp_path, lambda top: next(top.glob("runs/*/*/run.json")).unlink())
    said = in_process("verify", bundle).stdout
    assert "run.json is missing or damaged." in said
    assert "Send the submitter these failures" in said
    assert not re.search("backup|`attempt`", said)


def test_reproduce_names_its_own_options(done, tmp_path):
    with Endpoint(api_key="k" * 20) as endpoint:
        said = reproduce(done.bundle, "--endpoint", endpoint.url, "--output", tmp_path / "out")
    assert "refused the credentials" in said.stderr
    assert ("--api-key-env" in said.stderr, "endpoint.api_key_env" in said.stderr) == (True, False)


def test_inspect_gives_no_remedy_that_needs_the_run_store(done, tmp_path):
    run = next(unpacked(done.bundle, tmp_path).glob("runs/*/*"))
    (run / "run.json").write_text("{")
    assert "is missing or damaged. Get a whole copy from whoever made it." in in_process("inspect", run).stderr


def test_a_start_command_that_no_run_had_is_unchecked(tmp_path):
    keys.generate_key(tmp_path / "key")
    change = edit("workflow/sut.yaml", "server.start", lambda start: f"{start} --more")
    result = verdict(forged(FIRST_RELEASE / "bundle.tar.gz", tmp_path / "key", tmp_path, change), tmp_path / "key.pub")
    assert [line for line in result.not_checked if "not those of the run at concurrency 1" in line]


@pytest.mark.parametrize(
    ("replay", "words"),
    [({"try_number": 9, "passes": 1}, "replays try_number 9 and passes 1"), (None, "replays nothing")],
)
def test_the_config_must_replay_the_requests_that_were_measured(done, tmp_path, replay, words):
    (line,) = checked(done, tmp_path, edit("workflow/sut.yaml", "sweep.points.0.replay", replay)).failed
    assert f"{words}, not try_number 4 and passes 1" in line
