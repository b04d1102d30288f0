"""Errors whose message is meant for the user, and is shown without a traceback."""

INTERRUPTED = "interrupted"  # as a stored run has it


class ParetopackError(Exception):
    """A run or a check failed. `more`, such as the end of a log, is shown after the message and is never stored."""

    exit_code = 1

    def __init__(self, message: str, more: str = "") -> None:
        self.message, self.more = message, more

    def __str__(self) -> str:
        return self.message + self.more


class InputError(ParetopackError):
    """Something that the user supplied is wrong: an argument, the config or a file that it names."""

    exit_code = 2


class BudgetReached(ParetopackError):
    """Nothing more may be sent by this command."""


class Interrupted(ParetopackError):
    """The user stopped the pipeline."""

    def __init__(self) -> None:
        super().__init__(INTERRUPTED)


def in_words(error: Exception) -> str:
    """The system's errors without their number."""
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    name = error.filename2 or error.filename
    return f"{name}: {error.strerror}" if name else error.strerror
