"""Croissant files as sources, and the one that every bundle holds. `mlcroissant` itself is the judge of both."""

import hashlib
import json
import logging
import zipfile

import mlcroissant
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import rdflib
from rdflib.namespace import PROV
from support.bundles import edit, forged, unpacked, verdict, with_key
from support.endpoint import Endpoint
from support.models import recording
from support.project import ROOT, Project

from paretopack.base.errors import InputError
from paretopack.config.accuracy import AccuracyDataset
from paretopack.config.datasets import Dataset
from paretopack.datasets.croissant.policy import restriction_in
from paretopack.datasets.croissant.resolve import resolved
from paretopack.datasets.sources import samples_at_hand

pytestmark = pytest.mark.xdist_group("croissant")
EXAMPLE = ROOT / "config" / "workloads" / "sums"
CONTEXT = json.loads((EXAMPLE / "croissant.json").read_text())["@context"]
LICENCE = "https://creativecommons.org/licenses/by/4.0/"
NO_PASSING_ON = {
    "@type": ["CreativeWork", "odrl:Offer"],
    "odrl:prohibition": {"odrl:action": {"@id": "odrl:distribute"}},
}


def field(name, source, kind="sc:Text", **extract):
    return {
        "@type": "cr:Field",
        "@id": f"rows/{name}",
        "dataType": kind,
        "source": source | {"extract": extract or {"column": name}},
    }


def described(folder, content="q,a,split\nWhat is 1 plus 2?,3,test\nWhat is 2 plus 2?,4,test\n", **changes):
    (folder / "rows.csv").write_text(content)
    file = {"@type": "cr:FileObject", "@id": "rows.csv", "contentUrl": "rows.csv", "encodingFormat": "text/csv"}
    file |= {"sha256": hashlib.sha256(content.encode()).hexdigest()} | changes.pop("file", {})
    source = {"fileObject": {"@id": "rows.csv"}}
    fields = [field("q", source), field("a", source, "sc:Integer"), field("split", source)]
    data = {
        "@context": CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.1",
        "name": "sums",
    }
    data |= {
        "license": LICENCE,
        "distribution": [file],
        "recordSet": [{"@type": "cr:RecordSet", "@id": "rows", "field": fields}],
    }
    (path := folder / "metadata.json").write_text(json.dumps(data | changes))
    return str(path)


def test_the_records_are_read_and_the_licence_is_taken(tmp_path):
    dataset = resolved(AccuracyDataset(source=described(tmp_path), prompt="q", answer="a", scorer="number"))
    samples = samples_at_hand(dataset)
    assert ([one.text for one in samples.prompts], samples.answers) == (
        ["What is 1 plus 2?", "What is 2 plus 2?"],
        [["3"], ["4"]],
    )
    assert (dataset.licence, dataset.gated, dataset.origin.checked) == (LICENCE, False, True)


@pytest.mark.parametrize(
    ("changes", "keys", "said"),
    [
        ({"file": {"sha256": "0" * 64}}, {}, "is not identical with the reference"),
        ({"file": {"contentUrl": "../rows.csv"}}, {}, "lie within its folder"),
        ({"file": {"contentUrl": "/etc/hostname"}}, {}, "lie within its folder"),
        ({"file": {"contentUrl": "gone.csv"}}, {}, "invalid URL or an invalid path"),
        ({"conformsTo": None}, {}, "no digest would be checked"),
        ({}, {"records": "row"}, "Did you mean 'rows'"),
        ({}, {"split": "tests"}, "Did you mean 'test'"),
        ({}, {"sha256": "0" * 64}, "Restore the file"),
        ({"content": "q,a,split\nx,1,train\ny,2,test\n"}, {}, "such as train and test. Choose one"),
    ],
)
def test_a_file_that_cannot_be_trusted_or_is_unclear_is_refused(tmp_path, changes, keys, said):
    with pytest.raises(InputError, match=said):
        resolved(Dataset(source=described(tmp_path, **changes), prompt="q", **keys))


def test_an_edit_after_the_first_reading_is_noticed(tmp_path):
    dataset = Dataset(source=described(tmp_path), prompt="q")
    resolved(dataset)
    (tmp_path / "rows.csv").write_text("q,a,split\nchanged,1,test\n")
    with pytest.raises(InputError, match="is not identical with the reference"):
        resolved(dataset)


def test_the_context_may_come_last(tmp_path):
    source = tmp_path / described(tmp_path, description="long " * 50_000)
    source.write_text(json.dumps(dict(reversed(json.loads(source.read_text()).items())), indent=2))
    assert resolved(Dataset(source=str(source), prompt="q")).licence == LICENCE


def test_a_live_file_is_read_anew_and_said_to_be_unchecked(tmp_path):
    source = described(tmp_path, file={"sha256": None}, isLiveDataset=True)
    assert not resolved(Dataset(source=source, prompt="q")).origin.checked
    (tmp_path / "rows.csv").write_text("q,a,split\nchanged,1,test\n")
    assert samples_at_hand(resolved(Dataset(source=source, prompt="q"))).prompts[0].text == "changed"


@pytest.mark.parametrize("is_packed", [True, False])
def test_recordings_in_an_archive_or_a_folder_are_sent_as_their_files_are(tmp_path, is_packed):
    recording(tmp_path / "a.wav", 0.25, "red")
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.write(tmp_path / "a.wav", "a.wav")
    whole = {"@type": "cr:FileObject", "@id": "all", "contentUrl": "all.zip", "encodingFormat": "application/zip"}
    whole["sha256"] = hashlib.sha256((tmp_path / "all.zip").read_bytes()).hexdigest()
    part = {
        "@type": "cr:FileSet",
        "@id": "sounds",
        "encodingFormat": "audio/wav",
        "includes": "*.wav",
    }
    files = [whole, part | {"containedIn": {"@id": "all"}}] if is_packed else [part]
    fields = [field("audio", {"fileSet": {"@id": "sounds"}}, "sc:AudioObject", fileProperty="content")]
    source = described(
        tmp_path, distribution=files, recordSet=[{"@type": "cr:RecordSet", "@id": "rows", "field": fields}]
    )
    samples = samples_at_hand(resolved(Dataset(source=source, audio="audio")))
    assert [make() for make in samples.blobs.values()] == [(tmp_path / "a.wav").read_bytes()]


def offer(kind, action, **more):
    return {"usageInfo": {f"odrl:{kind}": [{"odrl:action": action} | more]}}


@pytest.mark.parametrize(
    ("said", "gated"),
    [
        ({}, None),
        ({"usageInfo": [{"@type": "DefinedTerm", "termCode": "DUO_0000042"}]}, None),
        (offer("prohibition", {"@id": "cc:CommercialUse"}), None),
        (
            offer("permission", {"@id": "duo:0000006"}, **{"odrl:constraint": [{"odrl:rightOperand": "duo:0000018"}]}),
            None,
        ),
        (offer("permission", "odrl:distribute", **{"odrl:duty": {"odrl:action": "odrl:attribute"}}), None),
        ({"usageInfo": NO_PASSING_ON}, True),
        ({"recordSet": [{"usageInfo": NO_PASSING_ON}]}, True),
        (offer("prohibition", "http://www.w3.org/ns/odrl/2/distribute"), True),
        (offer("prohibition", ["odrl:sell", {"rdf:value": {"@id": "cc:Distribution"}}]), True),
        (offer("permission", "odrl:distribute", **{"odrl:duty": {"odrl:action": "odrl:obtainConsent"}}), True),
        ({"usageInfo": {"termCode": "DUO_0000026"}}, True),
        ({"usageInfo": "https://example.org/terms"}, False),
        ({"conditionsOfAccess": "Sign the form."}, False),
    ],
)
def test_a_policy_is_read_for_whether_the_data_may_be_passed_on(said, gated):
    """False: it cannot be read, and so gates until the user says otherwise."""
    assert getattr(restriction_in(said), "is_certain", None) is gated


def test_only_a_policy_that_cannot_be_read_is_left_to_the_user(tmp_path):
    for policy, given, gated in (
        ("See the site.", {}, True),
        ("See the site.", {"gated": False}, False),
        (NO_PASSING_ON, {"gated": False}, True),
    ):
        assert resolved(Dataset(source=described(tmp_path, usageInfo=policy), prompt="q", **given)).gated is gated


@pytest.fixture(scope="module")
def gated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    with Endpoint() as endpoint, pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        project = with_key(Project(folder / "project", endpoint.url))
        project.config["benchmark"]["accuracy"][0]["source"] = described(project.folder, usageInfo=NO_PASSING_ON)
        project.config["sweep"]["points"] = [1, 2]
        project.run()
    return project


def test_gated_records_stay_out_and_an_auditor_gives_the_croissant_file(gated):
    bundled = gated.bundled()
    assert [name for name, content in bundled.items() if b"What is 2 plus 2" in content] == []
    assert [
        name for name, content in bundled.items() if name.endswith("docs/README.md") and LICENCE.encode() in content
    ]
    alone = verdict(gated.bundle, gated.folder / "key.pub")
    given = verdict(
        gated.bundle, gated.folder / "key.pub", [gated.folder / "metadata.json", gated.folder / "results" / "runs"]
    )
    assert (alone.failed, bool(alone.not_checked), given.failed, given.not_checked) == ([], True, [], [])


def test_mlcroissant_validates_the_bundles_file_and_loads_both_tables(gated, tmp_path, caplog):
    top, points = unpacked(gated.bundle, tmp_path), gated.summary()["points"]
    with caplog.at_level(logging.WARNING):
        dataset = mlcroissant.Dataset(top / "croissant.json")
    assert ("not standard" in caplog.text, dataset.metadata.issues.errors) == (False, set())
    figures = [
        (row["points/id"], row["points/system_tps"], row["points/simulated"]) for row in dataset.records("points")
    ]
    assert figures == [(point["id"].encode(), pytest.approx(point["system_tps"]), True) for point in points]
    tokens = [row["requests/output_tokens"] for row in dataset.records("requests") if row["requests/point"] == b"c2"]
    assert (len(tokens), sum(tokens)) == (4, points[1]["output_tokens"])


def test_its_provenance_names_the_datasets_and_the_runs_by_digest(gated, tmp_path):
    top = unpacked(gated.bundle, tmp_path)
    graph, manifest = (
        rdflib.Graph().parse(top / "croissant.json", format="json-ld"),
        json.loads((top / "manifest.json").read_text()),
    )
    wanted = {f"urn:sha256:{one['sha256']}" for one in (*manifest["datasets"], *manifest["runs"])}
    assert wanted < set(map(str, graph.objects(None, PROV.wasDerivedFrom)))
    assert set(map(str, graph.objects(None, PROV.used))) == {
        f"urn:sha256:{one['sha256']}" for one in manifest["datasets"]
    }


def quicker(top):
    table = pq.read_table(top / "requests.parquet")
    place = table.schema.get_field_index("latency_ns")
    pq.write_table(table.set_column(place, "latency_ns", pa.array([1] * len(table))), top / "requests.parquet")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (quicker, "requests.parquet: its column 'latency_ns'"),
        (
            lambda top: (top / "points.csv").write_text((top / "points.csv").read_text().replace("true", "false")),
            "points.csv: its column 'simulated'",
        ),
        (edit("croissant.json", "description", "Official."), "croissant.json: description"),
        (lambda top: (top / "croissant.json").unlink(), "croissant.json: it is missing"),
    ],
)
def test_verify_holds_the_tables_to_the_evidence(gated, tmp_path, change, said):
    failed = verdict(forged(gated.bundle, gated.folder / "key", tmp_path, change), gated.folder / "key.pub").failed
    assert any(said in line for line in failed), failed
