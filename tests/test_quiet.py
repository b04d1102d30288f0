"""What the terminal and the findings say, and leave unsaid."""

import pytest

from paretopack.report import table, terminal
from paretopack.report.estimates import span
from paretopack.submission.checks.wording import of_all, without_numbers
from paretopack.system.stated import stated_slots


@pytest.mark.parametrize("width", [30, 60, 80])
def test_a_table_fits_the_terminal_and_breaks_no_words(width, monkeypatch, capsys):
    cells = ["1,024", "high_concurrency", "1,234,567", "235.2", "28,000", "4.25", "100,000", "0", "capitals: 91.7%"]
    monkeypatch.setattr(terminal, "_width", lambda: width)
    terminal.print_table(table.COLUMNS, [cells], left=["Region"])
    said = capsys.readouterr().out
    assert set(" ".join([*table.COLUMNS, *cells]).split()) <= set(said.split())
    assert max(map(len, said.splitlines())) <= width


def test_a_long_path_stays_whole(capsys):
    terminal.print_item(f"See {(path := '/results' * 30)} for more.")
    assert path in capsys.readouterr().out.split()


def test_a_range_whose_ends_read_alike_is_one_figure():
    assert (span(3.6, 4.4), span(3, 4)) == ("4 s", "3 s to 4 s")


def test_a_finding_about_several_points_gives_the_range_of_their_numbers():
    said = [
        "Point 4 (low_concurrency): whole-run duration 12344 ms < minimum 600000 ms (§4.4)",
        "Point 8 (med_concurrency): whole-run duration 987.5 ms < minimum 600000 ms (§4.4)",
        "Point 64 (high_concurrency): whole-run duration 2107 ms < minimum 1200000 ms (§4.4)",
    ]
    assert len(set(map(without_numbers, said))) == 1
    assert of_all(said).endswith(": whole-run duration 987.5 to 12344 ms < minimum 600000 to 1200000 ms (§4.4)")
    assert of_all(said[:1]) == said[0]


@pytest.mark.parametrize(
    ("settings", "slots"),
    [({"total_slots": "8"}, 8), ({"max_running_requests": "48"}, 48), ({"max_running_requests": "null"}, None)],
)
def test_slots_are_read_from_what_the_server_states(settings, slots):
    assert stated_slots(settings) == slots
