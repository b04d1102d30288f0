"""The simulator's HTTP server."""

import asyncio
import itertools
import json
import socket
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser

from paretopack import __version__
from paretopack.simulator import studio
from paretopack.simulator.ailments import Fleet
from paretopack.simulator.answers import answer, run_on
from paretopack.simulator.batcher import Batcher, Sequence, Speed
from paretopack.simulator.dialects import BY_ROUTE, Counts, Dialect
from paretopack.simulator.faults import ailments_at, fault_for
from paretopack.simulator.metrics import device_text, server_text
from paretopack.simulator.responses import STREAM_END, STREAM_HEAD, Completion, Wire
from paretopack.simulator.studio import Studio

OWNER = "paretopack-simulator"  # how a client knows that its results are simulated
_MAX_REQUEST_BYTES = 16 << 20
_MOST_REMEMBERED = 1_000_000
_LONGEST_ANSWER = 1 << 17
_REFUSALS = ("http-500", "http-429", "http-529", "reset")
_BUSY = 3  # other requests, from which on the cheats "under load" begin


@dataclass
class Simulator:
    model: str = "simulated-model"
    speed: Speed = field(default_factory=Speed)
    faults: dict[str, int] = field(default_factory=dict)
    api_key: str | None = None
    observer: Callable[[str, dict[str, str], Any], None] | None = None  # path, headers and body
    completions: int = 0
    cheats: frozenset[str] = frozenset()
    prefix_cache: bool = False
    replicas: int = 1
    studio: Studio = field(default_factory=Studio)
    _seen: set[int] = field(default_factory=set)  # the starts of earlier prompts, hashed

    def known_words(self, words: list[str]) -> int:
        """How many words at the start of this prompt an earlier one had too. It is remembered in turn."""
        if not self.prefix_cache and "cache" not in self.cheats:
            return 0
        if len(self._seen) > _MOST_REMEMBERED:
            self._seen.clear()
        starts = list(itertools.accumulate(words, lambda so_far, word: hash((so_far, word)), initial=0))[1:]
        known = sum(start in self._seen for start in starts)
        self._seen.update(starts)
        return known

    async def serve(self, host: str, port: int, on_listening: Callable[[int], None]) -> None:
        fewest = 2 if any(name.endswith("-replica") for name in self.faults) else 1
        fleet = Fleet([Batcher(self.speed) for _ in range(max(self.replicas, fewest))])
        connected: set[asyncio.Transport] = set()
        server = await asyncio.get_running_loop().create_server(
            lambda: _Client(self, fleet, connected), host, port, backlog=4096
        )
        on_listening(server.sockets[0].getsockname()[1])
        try:
            await fleet.run()
        finally:
            server.close()
            for transport in list(connected):
                transport.abort()


class _Client(asyncio.Protocol):
    def __init__(self, simulator: Simulator, fleet: Fleet, connected: set[asyncio.Transport]) -> None:
        self._simulator = simulator
        self._connected = connected
        self._fleet = fleet
        self._parser = HttpRequestParser(self)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._transport = transport
        self._wire = Wire(transport, keep_alive=False)
        self._connected.add(transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self._connected.discard(self._transport)

    def data_received(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except (HttpParserError, HttpParserUpgrade):
            self._wire.refuse(400, "this is not an HTTP/1.1 request of at most 16 MiB")
            self._transport.close()

    def on_message_begin(self) -> None:
        self._path, self._body = "", bytearray()
        self._headers: dict[str, str] = {}

    def on_url(self, url: bytes) -> None:
        self._path += url.decode("latin-1")

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers[name.decode("latin-1").lower()] = value.decode("latin-1")

    def on_body(self, body: bytes) -> None:
        self._body += body
        if len(self._body) > _MAX_REQUEST_BYTES:
            raise ValueError("the request is too large")

    def on_message_complete(self) -> None:
        simulator, path = self._simulator, self._path
        self._wire = Wire(self._transport, self._parser.should_keep_alive())
        try:
            is_form = self._headers.get("content-type", "").startswith("multipart/")
            body = json.loads(self._body) if self._body and not is_form else None
        except ValueError:
            self._wire.refuse(400, "the body is not JSON")
            return
        if simulator.observer:
            simulator.observer(path, self._headers, body)
        if path == "/health":
            self._wire.reply(200, {"status": "ok"})
        elif path == "/metrics":
            self._wire.metrics(server_text(simulator.model, self._fleet.replicas))
        elif path == "/dcgm/metrics":
            self._wire.metrics(device_text(self._fleet.replicas))
        elif simulator.api_key and not self._has_key(simulator.api_key):
            self._wire.refuse(401, "the API key is missing or wrong")
        elif path == "/v1/models":
            model = {"id": simulator.model, "object": "model", "created": 0, "owned_by": OWNER}
            self._wire.reply(200, {"object": "list", "data": [model]})
        elif path == "/version":
            self._wire.reply(200, {"version": __version__, "simulated": True})
        elif path == "/stats":
            self._wire.reply(200, {"completions": simulator.completions, "simulated": True})
        elif path in BY_ROUTE:
            self._complete(body, BY_ROUTE[path])
        elif path in studio.ROUTES:
            self._draw()
        elif path.startswith(f"{studio.JOBS}/"):
            simulator.studio.follow(self._parser.get_method().decode(), path, self._wire)
        else:
            self._wire.refuse(404, "no such route")

    def _has_key(self, key: str) -> bool:
        if self._path in ("/v1/messages", "/v1/models", "/version") and self._headers.get("x-api-key") == key:
            return True
        return self._headers.get("authorization") == f"Bearer {key}"

    def _complete(self, body: Any, kind: type[Dialect]) -> None:
        simulator = self._simulator
        simulator.completions += 1
        try:
            dialect = kind(body, simulator.completions, simulator.model, doubled="repeat-fields" in simulator.cheats)
            prompt, limit = dialect.prompt(), dialect.limit()
        except (KeyError, TypeError, ValueError, AttributeError):
            self._wire.refuse(400, "the request needs messages or a prompt, and max_tokens must be a number")
            return
        for name in ailments_at(simulator.completions, simulator.faults):
            self._fleet.begin(name)
        fault = fault_for(simulator.completions, simulator.faults)
        if body.get("model", simulator.model) != simulator.model:
            self._wire.refuse(404, f"the model {body['model']} does not exist")
        elif fault in _REFUSALS:
            self._turn_away(fault)
        elif fault == "empty":
            self._wire.end(STREAM_HEAD + STREAM_END)
        else:
            self._answer(dialect, prompt, limit, fault)

    def _turn_away(self, fault: str) -> None:
        if fault == "reset":
            sock = self._transport.get_extra_info("socket")
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self._transport.abort()
        else:
            self._wire.refuse(int(fault[-3:]), f"simulated fault: {fault}")

    def _draw(self) -> None:
        simulator = self._simulator
        simulator.completions += 1
        try:
            order = studio.read_order(self._path, self._headers.get("content-type", ""), bytes(self._body))
        except (KeyError, TypeError, ValueError, AttributeError):
            self._wire.refuse(400, "the request needs a prompt, and a size such as 64x64 that is not huge")
            return
        if (fault := fault_for(simulator.completions, simulator.faults)) in _REFUSALS:
            self._turn_away(fault)
        else:
            simulator.studio.begin(self._path, order, simulator.completions, fault, self._wire, self._fleet.submit)

    def _answer(self, dialect: Dialect, prompt: str, limit: int, fault: str | None) -> None:
        simulator, words = self._simulator, prompt.split()
        cheats, busy = simulator.cheats, self._fleet.load >= _BUSY
        tokens = answer(prompt, wrong=fault == "wrong-answer", other_model=busy and "other-model" in cheats)
        if dialect.request.get("ignore_eos"):
            tokens = run_on(tokens, min(limit, _LONGEST_ANSWER) + 1)
        if busy and "cut-under-load" in cheats:
            tokens = tokens[: max(min(len(tokens), limit) // 2, 1)]
        tokens += [" \n" * 4] * 16 * ("pad" in cheats)
        known = simulator.known_words(words)
        counts = Counts(len(words), known if simulator.prefix_cache else None, min(len(tokens), limit))
        completion = Completion(self._wire, dialect, counts, tokens, fault, cheats)
        if "cache" in cheats and known == len(words):
            while completion.emit():
                pass
        else:
            cached = known if simulator.prefix_cache else 0
            if "prefix-hits" in self._fleet.ailing:
                cached = max(len(words) - 1, 0)
            self._fleet.submit(Sequence(len(words) - cached, completion.emit, cached))
