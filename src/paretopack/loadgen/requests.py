"""Request number `i` as bytes: the same whichever worker sends it, and however many there are."""

import hashlib
import random
import uuid
from pathlib import Path
from time import monotonic_ns
from typing import Any
from urllib.parse import quote

import msgspec

from paretopack import __version__
from paretopack.loadgen.apis import Api, api_named
from paretopack.loadgen.exchange import Exchange
from paretopack.loadgen.proxies import ONE_REQUEST
from paretopack.loadgen.reply import Reply
from paretopack.loadgen.spec import Address, Phase, Prompt, Target

SALT_CHARS = 16  # 64 bits


def read_prompts(path: Path) -> list[Prompt]:
    return msgspec.json.Decoder(Prompt).decode_lines(path.read_bytes())


class Order:
    """Each pass is a fresh shuffle of the samples. Indices must be asked for in rising order.

    The shuffle is Fisher-Yates, a step at a time so that a new pass causes no pause, and draws
    on `random()` alone: the one stream that Python promises to keep from version to version.
    """

    def __init__(self, samples: int, seed: str) -> None:
        self._samples = samples
        self._draw = random.Random(seed).random
        self._deck = list(range(samples))
        self._dealt = 0

    def sample(self, index: int) -> int:
        deck, samples = self._deck, self._samples
        while self._dealt <= index:
            place = self._dealt % samples
            other = place + int(self._draw() * (samples - place))
            deck[place], deck[other] = deck[other], deck[place]
            self._dealt += 1
        return deck[index % samples]


class Dealer:
    def __init__(self, samples: int, phase: Phase) -> None:
        self._samples = samples
        self._order = Order(samples, phase.order_seed) if phase.order_seed else None
        self._salter = hashlib.sha256(f"{phase.salt_seed}:".encode()) if phase.salt_seed else None

    def at(self, index: int) -> tuple[int, str]:
        """The request's sample and its salt."""
        sample = self._order.sample(index) if self._order else index % self._samples
        if not self._salter:
            return sample, ""
        salter = self._salter.copy()
        salter.update(b"%d" % index)
        return sample, salter.hexdigest()[:SALT_CHARS]


class Requests:
    """Every sample is encoded once; a request only joins the pieces around its salt."""

    def __init__(self, target: Target, phase: Phase) -> None:
        api = api_named(target.api)
        prompts = read_prompts(Path(phase.prompts_file))
        self.samples, self._reply = len(prompts), reader_for(api, phase)
        self._heads = [request_head(address, api.route, phase) if api.route else b"" for address in target.addresses]
        self._deal = Dealer(self.samples, phase)
        self._as_ids: dict[int, str] | None = None
        gap, width = uuid.uuid4().hex, SALT_CHARS
        if prompts and prompts[0].tokens and phase.salt_seed:
            assert phase.vocabulary
            each = len(str(max(phase.vocabulary.digits))) + 1  # padded, so that a request's length is known now
            self._as_ids = {ord(f"{n:x}"): f"{token},".rjust(each) for n, token in enumerate(phase.vocabulary.digits)}
            width *= each
        self._pieces: list[tuple[bytes, bytes]] = []
        for prompt in prompts:
            own, lead = _led(prompt, phase.salt_seed, gap)
            body = api.body(with_limit(phase.body, prompt.max_tokens), own, lead)
            if prompt.tokens:
                body["prompt"] = _token_ids(prompt, phase, gap if phase.salt_seed else "")
            before, _, after = msgspec.json.encode(body).partition(gap.encode())
            length = len(before) + len(after) + (width if phase.salt_seed else 0)
            self._pieces.append((b"%d\r\n\r\n%s" % (length, before) if api.route else before, after))

    def build(self, index: int, address: int) -> tuple[int, str, bytes]:
        """The request's sample, its salt and its bytes."""
        sample, salt = self._deal.at(index)
        before, after = self._pieces[sample]
        written = salt.translate(self._as_ids) if self._as_ids else salt
        return sample, salt, b"".join((self._heads[address], before, written.encode(), after))

    def exchange(self, index: int, address: int) -> Exchange:
        """Issued now."""
        sample, salt, request = self.build(index, address)
        return Exchange(index, address, sample, salt, request, now_ns := monotonic_ns(), now_ns, self._reply())


def reader_for(api: Api, phase: Phase) -> type[Reply]:
    return api.streamed if phase.is_streamed or not api.whole else api.whole


def _led(prompt: Prompt, seed: str | None, gap: str) -> tuple[Prompt, str]:
    """What is the prompt's own, and what goes ahead of that. A prefix is shared only within this phase."""
    if not seed or not prompt.shared:
        return prompt, f"[{gap}] " if seed else ""
    prefix = prompt.text[: prompt.shared]
    salt = hashlib.sha256(f"{seed}:{prefix}".encode()).hexdigest()[:SALT_CHARS]
    return msgspec.structs.replace(prompt, text=prompt.text[prompt.shared :]), f"[{salt}] {prefix}[{gap}] "


def with_limit(body: dict[str, Any], max_tokens: int | None) -> dict[str, Any]:
    """A limit in place of the config's, under the name that the config uses and no other."""
    if not max_tokens:
        return body
    if "max_completion_tokens" not in body:
        return body | {"max_tokens": max_tokens}
    return {name: value for name, value in body.items() if name != "max_tokens"} | {"max_completion_tokens": max_tokens}


def _token_ids(prompt: Prompt, phase: Phase, gap: str) -> msgspec.Raw:
    ids, special = prompt.text.split(), phase.vocabulary.special if phase.vocabulary else ()
    place = next((n for n, token in enumerate(ids) if int(token) not in special), len(ids) - 1)
    ids[place] = gap + ids[place]
    return msgspec.Raw(f"[{','.join(ids)}]")


def request_head(address: Address, route: str, phase: Phase, of_body: dict[str, str] | None = None) -> bytes:
    """Up to the value of Content-Length."""
    host = address.ascii_host
    if address.port != (443 if address.tls else 80):
        host += f":{address.port}"
    own = {
        "Host": host,
        "User-Agent": f"paretopack/{__version__}",
        "Accept": "text/event-stream" if phase.is_streamed else "application/json",
        "Accept-Encoding": "identity",
        "Content-Type": "application/json",
    } | (of_body or {})
    route = route.replace("{model}", quote(str(phase.body.get("model")), safe=""))
    given = {name.lower() for name in address.headers}
    headers = {name: value for name, value in own.items() if name.lower() not in given} | address.headers
    origin = ""
    if proxy := address.forwarder:
        origin, headers = f"http://{host}", headers | proxy.headers | ONE_REQUEST
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"POST {origin}{address.path_to(route)}{address.query} HTTP/1.1\r\n{lines}Content-Length: ".encode()
