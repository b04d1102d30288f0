"""A report in a real browser, and made-up results to put in one."""

import csv
import io
import json
from xml.etree import ElementTree

from paretopack.cli.compare import compare


class Reader:
    def __init__(self, page, path):
        self.page, self.trouble = page, []
        page.on("console", lambda said: said.type == "error" and self.trouble.append(said.text))
        page.on("pageerror", lambda error: self.trouble.append(error.stack))
        page.on("dialog", lambda dialog: (self.trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda r: r.url.startswith((path.as_uri(), "blob:")) or self.trouble.append(r.url))
        page.goto(path.as_uri())
        self.drawn()

    def drawn(self):
        self.page.wait_for_selector('#charts[aria-busy="false"]')

    def choose(self, control, label):
        self.page.select_option(f"#{control}", label=label)
        self.drawn()

    def fill(self, **values):
        for control, value in values.items():
            self.page.fill(f"#{control.replace('_', '-')}", str(value))
        self.drawn()

    def text(self, selector):
        return self.page.inner_text(selector)

    def rows(self, table):
        cells = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
        head, *body = self.page.eval_on_selector_all(f"{table} tr", cells)
        return [dict(zip(head, row, strict=True)) for row in body]

    def chart(self, place):
        return self.page.locator("#charts .plot").nth(place)

    def curves(self, place):
        """Each system's line and its marks, as pairs."""
        traces = self.chart(place).evaluate("plot => plot.data.map(trace => trace.x.map((x, n) => [x, trace.y[n]]))")
        return list(zip(traces[::2], traces[1::2], strict=True))

    def point_at(self, place, mark):
        (drawn := self.chart(place).locator(".scatterlayer .point").nth(mark)).scroll_into_view_if_needed()
        box = drawn.bounding_box()
        self.page.mouse.move(*(middle := (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)), steps=3)
        self.page.wait_for_selector("#tip:visible")
        return middle

    def saved(self, button):
        with self.page.expect_download() as download:
            button.click()
        return download.value.path().read_bytes()

    def csv(self, button="#csv"):
        return list(csv.DictReader(io.StringIO(self.saved(self.page.locator(button)).decode("utf-8-sig"))))

    def column(self, table, title):
        return [row[title] for row in self.rows(table)]

    def words_of_chart(self):
        """Of the first, as it is exported."""
        return "".join(ElementTree.fromstring(self.saved(self.page.get_by_role("button", name="SVG").first)).itertext())


def made_up(folder, points, *, accelerator="Made-up A", prompts="a", **fields):
    """An output folder's summary. A point is its concurrency, tokens a second, tokens a second per user and TTFT."""
    node = {
        "number_of_nodes": 2,
        "accelerator_info": [{"accelerator_model_name": accelerator, "accelerators_per_node": 4}],
    }
    summary = {"format": 1, "status": "unofficial", "simulated": True, "reasons": ["It is made up."], "findings": []}
    summary |= {"name": folder.name, "model": "m", "dataset": "d", "division": "RDI"}
    summary["system"] = {"framework": fields.pop("framework", "serve 1"), "node_types": [node]}
    summary["points"] = [
        {"concurrency": level, "system_tps": tps, "tps_per_user": speed, "ttft_ms": {"p90": ttft}, "power_kw": 10}
        | {"requests": {"issued": 10, "failed": 0}, "output_tokens": 100}
        for level, tps, speed, ttft in points
    ]
    folder.mkdir(parents=True)
    (folder / "summary.json").write_text(json.dumps(summary | fields))
    (folder / "details.json").write_text(json.dumps({"prompts_sha256": prompts * 64}))
    return folder


def with_points(folder, *changes):
    """One change for each of the first points of a made-up result."""
    summary = json.loads((folder / "summary.json").read_text())
    for point, change in zip(summary["points"], changes, strict=False):
        point |= change
    (folder / "summary.json").write_text(json.dumps(summary))
    return folder


def compared(folder, *paths, signers=(), status=0):
    assert compare(list(paths), list(signers), folder / "comparison.html") == status
    return folder / "comparison.html"
