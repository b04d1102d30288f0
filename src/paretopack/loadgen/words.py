"""Text of a given length in tokens, made in microseconds and without a tokenizer."""

import hashlib
import itertools
import random

# So common that tokenizers have each of them whole.
ONE_TOKEN = """
    about after again air also and answer any area back bank before best between big body book both business call car
    case change child city close company could country course day door down each early end even every eye face fact
    family far field find fire first follow food form friend from full game give good great green ground group hand
    hard head help high history home hour house idea island job keep kind know land large last late learn leave letter
    life light line list little live long look made make man many market might mind money month more morning most
    mother move much music name near need never new next night number office old open order other over page paper part
    people place plan plant play point power problem question read real reason red report right river road room run
    same school sea second service set short show side small sound space start state still story street study system
    table take talk team tell thing think time today town tree turn under use very voice walk want watch water way
    week white wind word work world write year young
""".split()  # noqa: SIM905
# A text's first word has no space ahead of it. Tokenizers have these whole in that form too.
OPENERS = """
    air and any area back bank best big body book call car case change child city close day door down each end even face
    field find fire first form full game good group hand head help high home job keep kind land last life light line
    list long look make man name new next number old open order other over page part place plan play point power read
    real red report room run set show side space start state system table time tree turn under use water way work year
""".split()  # noqa: SIM905

_POOL_WORDS = 1 << 16
_PIECE_WORDS = 1 << 12
_OWN_WORDS = 12  # drawn from a block's digest. They hold about 90 bits, so that no two blocks begin alike


class Words:
    """A block of text depends only on the seed and its name. A shorter one is the beginning of a longer one."""

    def __init__(self, seed: str) -> None:
        self._seeded = hashlib.blake2b(seed.encode() + b":", digest_size=_OWN_WORDS + 2)
        spaced = [f" {word}".encode() for word in ONE_TOKEN]
        self._by_byte = [spaced[byte % len(spaced)] for byte in range(256)]
        draw = random.Random(0).random  # the one stream that Python keeps from version to version
        pool = [spaced[int(draw() * len(spaced))] for _ in range(_POOL_WORDS + _PIECE_WORDS)]
        self._pool, self._starts = b"".join(pool), [0, *itertools.accumulate(map(len, pool))]

    def text(self, blocks: list[tuple[str, int]]) -> bytes:
        """Each block has a name and a count of tokens. The text needs no escaping in JSON."""
        pieces: list[bytes] = []
        pool, starts, word = self._pool, self._starts, self._by_byte.__getitem__
        for name, tokens in blocks:
            (hashed := self._seeded.copy()).update(name.encode())
            digest = hashed.digest()
            own = list(map(word, digest[: min(tokens, _OWN_WORDS)]))
            if not pieces:
                own[0] = OPENERS[digest[0] % len(OPENERS)].encode()
            pieces += own
            at = int.from_bytes(digest[_OWN_WORDS:])
            for left in range(tokens - _OWN_WORDS, 0, -_PIECE_WORDS):
                pieces.append(pool[starts[at] : starts[at + min(left, _PIECE_WORDS)]])
                at = (at + _PIECE_WORDS + 1) % _POOL_WORDS
        return b"".join(pieces)
