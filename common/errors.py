"""Failures that the command line reports in one line, with no traceback."""

import traceback


class UsageError(ValueError):
    """Bad input. The message names the cause and the remedy."""


class RunError(RuntimeError):
    """A run cannot go on. Its last good checkpoint is kept."""


class GameError(RunError):
    """The game raised an exception, or gave something that no agent can use."""


class Interrupted(KeyboardInterrupt):
    """A signal stopped the program. A run can be resumed from its last checkpoint."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.signal_number = signal_number


def describe(error: BaseException) -> str:
    """Someone else's exception, on one line. One without a message is told by its place."""
    name = type(error).__name__
    return " ".join(f"{name}: {error}".split()) if str(error) else describe_with_place(error)


def describe_with_place(error: BaseException) -> str:
    text = describe(error) if str(error) else type(error).__name__
    for place in traceback.extract_tb(error.__traceback__)[-1:]:
        text += f" ({place.filename}, line {place.lineno})"
    return text
