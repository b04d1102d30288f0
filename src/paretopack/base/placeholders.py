"""`{name}` in prompt templates and server commands.

Other braces stay as they are, so JSON, `${VARIABLE}` and `\\boxed{}` need no escapes.
`{{name}}` gives a literal `{name}`.
"""

import re
import shlex
from collections.abc import Mapping

_NAME = r"[^\W\d](?:[\w .-]*\w)?"
_IN_TEXT = re.compile(rf"\{{(\{{{_NAME}\}})\}}|\{{({_NAME})\}}")
_IN_COMMAND = re.compile(r"\{(\{[A-Za-z_]\w*\})\}|(?<!\$)\{([A-Za-z_]\w*)\}")


def text_names(template: str) -> list[str]:
    return [match[2] for match in _IN_TEXT.finditer(template) if match[2]]


def fill_text(template: str, values: Mapping[str, str]) -> str:
    return _IN_TEXT.sub(lambda match: match[1] or values[match[2]], template)


def setting_names(template: str) -> list[str]:
    return [match[2] for match in _IN_COMMAND.finditer(template) if match[2]]


def as_literal(text: str) -> str:
    """The template of a command or a setting that gives this text."""
    return re.sub(r"(?<!\$)\{[A-Za-z_]\w*\}", r"{\g<0>}", text)


def fill_setting(template: str, values: Mapping[str, str | list[str]]) -> str:
    """Fill a server setting that no shell reads, such as a variable's value or a file's name."""
    return _IN_COMMAND.sub(lambda match: match[1] or " ".join(_words(values[match[2]])), template)


def fill_command(template: str, values: Mapping[str, str | list[str]]) -> str:
    """Fill a shell command so that each value is one word, and a list one word for each item."""

    def quoted(match: re.Match[str]) -> str:
        if match[1]:
            return match[1]
        words = _words(values[match[2]])
        match _open_quote(template[: match.start()]):
            case "'":
                return " ".join(words).replace("'", "'\\''")
            case '"':
                return re.sub(r'([\\"$`])', r"\\\1", " ".join(words))
            case _:
                return shlex.join(words)

    return _IN_COMMAND.sub(quoted, template)


def _words(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _open_quote(command: str) -> str:
    """The quote mark, if any, that is open at the end of a piece of shell."""
    closed = r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(?<!\S)#[^\n]*|(['"])"""
    return next((match[1] for match in re.finditer(closed, command, re.DOTALL) if match[1]), "")
