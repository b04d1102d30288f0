"""A report's HTML, taken apart. Nothing in it is run."""

from html.parser import HTMLParser


class PageParts(HTMLParser):
    def __init__(self, page: bytes) -> None:
        super().__init__()
        self.tags: list[tuple[str, dict[str, str | None]]] = []
        self.texts: list[str] = []  # what a reader sees, less the labels of drawings
        self.tables: list[list[list[str]]] = []
        self.scripts: list[str] = []
        self.styles: list[str] = []
        self.blocks: dict[str, str] = {}  # scripts that are only data, by their id. The first counts, as in a browser
        self._in_drawing = self._in_cell = False
        self._raw: list[str] | None = None
        self.feed(page.decode(errors="replace"))
        self.close()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tags.append((tag, dict(reversed(attrs))))
        self._in_drawing |= tag == "svg"
        if tag in ("script", "style"):
            self._raw = []
        elif tag == "table":
            self.tables.append([])
        elif tag == "tr" and self.tables:
            self._in_cell = False
            self.tables[-1].append([])
        elif tag in ("td", "th") and self.tables and self.tables[-1]:
            self._in_cell = True
            self.tables[-1][-1].append("")

    def handle_endtag(self, tag: str) -> None:
        self._in_drawing &= tag != "svg"
        self._in_cell &= tag not in ("td", "th", "table")
        if tag in ("script", "style") and self._raw is not None:
            content, attributes, self._raw = "".join(self._raw), self.tags[-1][1], None
            name = attributes.get("id")
            if tag == "style":
                self.styles.append(content)
            elif attributes.get("type") in ("application/json", "text/plain") and name and name not in self.blocks:
                self.blocks[name] = content
            else:
                self.scripts.append(content)

    def handle_data(self, data: str) -> None:
        if self._raw is not None:
            self._raw.append(data)
        elif (text := " ".join(data.split())) and not self._in_drawing:
            self.texts.append(text)
            if self._in_cell and self.tables[-1] and self.tables[-1][-1]:
                self.tables[-1][-1][-1] += text

    @property
    def points(self) -> list[list[str]]:
        """The table of points, with its heading."""
        return next((rows for rows in self.tables if rows and rows[0][:1] == ["Concurrency"]), [])
