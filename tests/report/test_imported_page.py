"""Other tools' results in the report, in Chromium."""

import pytest
from support.pages import compared
from support.project import ROOT

FILES = ROOT / "tests" / "imported"


@pytest.mark.heavy
def test_they_are_marked_in_the_page_and_its_csv_and_a_missing_figure_stays_empty(read, tmp_path):
    reader = read(compared(tmp_path, FILES / "vllm/appended.json", FILES / "vllm/defaults.json"))
    assert "Imported from vllm bench serve" in reader.text("body")
    assert all("(imported)" in row["System"] for row in reader.rows("#points"))
    found = [(row["status"], row["concurrency"], bool(row["ttft_p90_ms"])) for row in reader.csv()]
    assert sorted(found) == [("imported", "", False), ("imported", "1", True), ("imported", "4", True)]
