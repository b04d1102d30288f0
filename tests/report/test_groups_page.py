"""Groups and gaps in a real browser."""

import pytest
from support.project import PERFORMANCE, in_process, write_jsonl

MARKUP = "<img src=x onerror=alert(1)></td>"


@pytest.mark.heavy
def test_groups_and_gaps_are_tables_in_which_a_users_text_stays_text(project, read, tmp_path):
    write_jsonl(project.folder / "prompts.jsonl", [{"prompt": f"{PERFORMANCE} {n}", MARKUP: MARKUP} for n in range(4)])
    for name, wrong in (("sums", ()), ("twin", (0, 1))):
        rows = [
            {"q": f"What is {n} plus 1?", "a": n + 1 + (n in wrong), "n": n, "g": MARKUP * (n < 2)} for n in range(4)
        ]
        write_jsonl(project.folder / f"{name}.jsonl", rows)
    benchmark, plain = project.config["benchmark"], {"prompt": "q", "answer": "a", "scorer": "number", "id": "n"}
    benchmark["performance"]["group_by"] = MARKUP
    twin = plain | {"source": "twin.jsonl", "twin_of": "sums", "group_by": "g"}
    benchmark["accuracy"] = [plain | {"source": "sums.jsonl"}, twin]
    project.config["sweep"]["points"] = [{"concurrency": level, "accuracy": True} for level in (1, 2)]
    project.snakemake()  # the browser's event loop is running in this process

    reader = read(project.latest / "report.html")
    speed, _, scores, gaps = (reader.rows(f":nth-match(.groups > .scroll, {n})") for n in (1, 2, 3, 4))
    assert reader.text(".groups h2") == f"Speed on prompts by {MARKUP} at concurrency 1 (simulated)"
    assert [(row["Group"], row["Requests"]) for row in speed] == [(MARKUP, "4"), ("Geometric mean", "")]
    assert [(row["Group"], row["Score"], row["95% interval"]) for row in scores] == [
        ("all", "50.0%", "15.0% to 85.0%"),
        ("g: (none)", "100.0%", "34.2% to 100.0%"),
        (f"g: {MARKUP}", "0.0%", "0.0% to 65.8%"),
    ]
    assert [row["Gap"] for row in gaps] == ["+50.0 pt", "+0.0 pt", "+100.0 pt"]
    assert (reader.page.locator(".groups img").count(), reader.page.locator(".groups details").count()) == (0, 4)

    assert in_process("compare", project.bundle, project.latest, "--output", page := tmp_path / "both.html").stdout
    assert read(page).page.locator(".groups h2", has_text="Gap from sums to twin").count() >= 1
