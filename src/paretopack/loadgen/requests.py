"""Request number `i` as bytes: the same whichever worker sends it, and however many there are."""

import hashlib
import random
import uuid
from pathlib import Path

import msgspec

from paretopack import __version__
from paretopack.loadgen.apis import APIS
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


class Requests:
    """Every sample is encoded once; a request only joins the pieces around its salt."""

    def __init__(self, target: Target, phase: Phase) -> None:
        api = APIS[target.api]
        prompts = read_prompts(Path(phase.prompts_file))
        self.samples = len(prompts)
        self._heads = [_head(address, api.route) for address in target.addresses]
        self._order = Order(self.samples, phase.order_seed) if phase.order_seed else None
        self._salter = hashlib.sha256(f"{phase.salt_seed}:".encode()) if phase.salt_seed else None
        gap = uuid.uuid4().hex
        lead = f"[{gap}] " if phase.salt_seed else gap
        self._pieces: list[tuple[bytes, bytes]] = []
        for prompt in prompts:
            body = msgspec.json.encode({**phase.body, **api.prompt_fields(lead + prompt.text)})
            before, after = body.split(gap.encode())
            length = len(before) + len(after) + (SALT_CHARS if phase.salt_seed else 0)
            self._pieces.append((b"%d\r\n\r\n%s" % (length, before), after))

    def build(self, index: int, address: int) -> tuple[int, str, bytes]:
        """The request's sample, its salt and its bytes."""
        sample = self._order.sample(index) if self._order else index % self.samples
        salt = ""
        if self._salter:
            salter = self._salter.copy()
            salter.update(b"%d" % index)
            salt = salter.hexdigest()[:SALT_CHARS]
        before, after = self._pieces[sample]
        return sample, salt, b"".join((self._heads[address], before, salt.encode(), after))


def _head(address: Address, route: str) -> bytes:
    host = f"[{address.host}]" if ":" in address.host else address.host.encode("idna").decode()
    if address.port != (443 if address.tls else 80):
        host += f":{address.port}"
    own = {
        "Host": host,
        "User-Agent": f"paretopack/{__version__}",
        "Accept": "text/event-stream",
        "Accept-Encoding": "identity",
        "Content-Type": "application/json",
    }
    given = {name.lower() for name in address.headers}
    headers = {name: value for name, value in own.items() if name.lower() not in given} | address.headers
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"POST {address.path}{route} HTTP/1.1\r\n{lines}Content-Length: ".encode()
