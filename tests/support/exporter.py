"""A page of metrics on loopback, and readings as a run stores them."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from paretopack.measure.sampling.probe import Reading
from paretopack.measure.sampling.scrape import parse
from paretopack.measure.sampling.writer import Writer
from paretopack.runs.monitored import FOLDER, Source, Sources
from paretopack.runs.readings import Readings
from paretopack.runs.vocabulary import WATTS


@contextlib.contextmanager
def exporter(answer):
    """`answer` gets the request, and gives a page, a status, or None once it has written the reply itself."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append((self.path, dict(self.headers)))
            with contextlib.suppress(OSError):
                if (said := answer(self)) is not None:
                    status, page = (said, b"") if isinstance(said, int) else (200, said.encode())
                    self.send_response(status)
                    self.send_header("Content-Length", str(len(page)))
                    self.end_headers()
                    self.wfile.write(page)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def watts(at_s, streamed=False, **devices):
    return Reading(at_s, {(WATTS, (("device", name),)): value for name, value in devices.items()}, streamed)


def page(at_s, text):
    return Reading(at_s, parse(text))


def recorded(folder, told, interval_s=1.0):
    """Through the real files. `told` has each source's readings, on the requests' clock."""
    (folder / FOLDER).mkdir(parents=True)
    writer = Writer(folder, 0.0, [])
    for source, readings in told.items():
        for reading in readings:
            writer.add(source, reading, max(reading.at_s, 0))
    writer.close()
    kinds = {"monitor.power": "command", "monitor.rapl": "rapl"}
    return Readings(folder, Sources([Source(n, kinds.get(n, "exporter")) for n in told], interval_s, 0.0)).catch_up()
