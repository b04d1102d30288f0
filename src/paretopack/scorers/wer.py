"""Word error rate: the edits in all transcripts, divided by the words in all right answers."""

import re
import unicodedata
from collections.abc import Callable

from paretopack.base.extras import needing
from paretopack.scorers import Case, Grades, NotGraded, Options, Scorer

_WHAT = "The scorer `wer`"
_DROPPED_BY_MLPERF = re.compile(r"[^a-z0-9 '$%+-]")
_JOINS = ((2, 1), (1, 2), (3, 1), (1, 3))  # words of the answer and of the transcript, in the order that MLPerf tries
_WITHOUT_SPACES = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")


def _grade(cases: list[Case], options: Options) -> Grades:
    normalize, forgives_spaces = _normalizer(options["normalizer"]), options["normalizer"] == "mlperf"
    counts = []
    for case in cases:
        heard = normalize(case.output or "").split()
        answers = (normalize(answer).split() for answer in case.answers)
        counts.append(min(((_edits(said, heard, forgives_spaces), len(said)) for said in answers), key=_rate))
    edits, words = map(sum, zip(*counts, strict=True))
    if not words:
        raise NotGraded("The normalizer leaves no word of any right answer. Set the option `normalizer`.")
    marks = [0.0 if c.output is None else max(1 - _rate(count), 0.0) for c, count in zip(cases, counts, strict=True)]
    return Grades(max(1 - edits / words, 0.0), marks, {"wer": edits / words})


def _rate(count: tuple[int, int]) -> float:
    edits, words = count
    return edits / max(words, 1)


def _normalizer(name: str) -> Callable[[str], str]:
    with needing("speech", _WHAT):
        from whisper_normalizer.basic import BasicTextNormalizer
        from whisper_normalizer.english import EnglishTextNormalizer

    english = EnglishTextNormalizer()
    normalizers: dict[str, Callable[[str], str]] = {
        "english": english,
        "mlperf": lambda text: english(_DROPPED_BY_MLPERF.sub("", text.lower())),
        # Without its marks, a word of Hindi or Thai would fall into pieces.
        "basic": BasicTextNormalizer(preserve_marks=True),
        "characters": BasicTextNormalizer(preserve_marks=True, split_letters=True),
        "none": str,
    }
    return normalizers[name]


def _edits(said: list[str], heard: list[str], forgives_spaces: bool) -> int:
    with needing("speech", _WHAT):
        import jiwer

    if forgives_spaces:
        said, heard = _joined(said, heard)
    found = jiwer.process_words(" ".join(said), " ".join(heard))
    return found.substitutions + found.deletions + found.insertions


def _joined(said: list[str], heard: list[str]) -> tuple[list[str], list[str]]:
    """Where one text has "to day" in the same place as the other has "today", both get the one word."""
    said, heard, at = said.copy(), heard.copy(), 0
    while at < min(len(said), len(heard)):
        for ours, theirs in _JOINS:
            if (word := "".join(said[at : at + ours])) == "".join(heard[at : at + theirs]):
                said[at : at + ours], heard[at : at + theirs] = [word], [word]
                break
        at += 1
    return said, heard


def _can_use(answer: str, options: Options) -> bool:
    """In the wrong script, a normalizer would drop letters, or take a whole sentence for one word."""
    scripts = [unicodedata.name(letter, "").partition(" ")[0] for letter in answer if letter.isalpha()]
    if not scripts:
        return any(map(str.isdigit, answer))
    if options["normalizer"] in ("english", "mlperf"):
        return 2 * scripts.count("LATIN") > len(scripts)
    return options["normalizer"] != "basic" or 2 * sum(map(_WITHOUT_SPACES.__contains__, scripts)) <= len(scripts)


SCORER = Scorer(
    _grade,
    _can_use,
    options={"normalizer": "english"},
    choices={"normalizer": ("english", "mlperf", "basic", "characters", "none")},
    metrics=("score", "wer"),
    losses=("wer",),
    needs="It needs the words that are spoken. For a language other than English the normalizer is `basic`, "
    "or `characters` if it is written without spaces.",
    pooled=True,
)
