"""The report shows energy only where it was measured."""

import json

import pytest
from support.pages import compared, made_up


@pytest.mark.heavy
def test_measured_power_stands_beside_what_was_metered(tmp_path, read):
    folder = made_up(tmp_path / "a", [(1, 100, 100, 50), (8, 600, 80, 70)])
    assert "Metered" not in read(compared(tmp_path, folder)).rows("#points")[0]
    summary = json.loads((folder / "summary.json").read_text())
    energy = {"joules": 9e5, "mean_watts": 1500, "joules_per_output_token": 0.04321, "metered": "<b>8 GPUs"}
    summary["points"][0]["energy"] = energy
    (folder / "summary.json").write_text(json.dumps(summary))
    rows = read(compared(tmp_path, folder)).rows("#points")
    shown = [[row[name] for name in ("Measured power (W)", "J per output token", "Metered")] for row in rows]
    assert shown == [["1,500", "0.0432", "<b>8 GPUs"], ["\N{EN DASH}"] * 3]
