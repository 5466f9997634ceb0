"""Failures that the command line reports in one line, with no traceback."""


class UsageError(ValueError):
    """Bad input. The message names the cause and the remedy."""


class RunError(RuntimeError):
    """A run cannot go on. Its last good checkpoint is kept."""


class Interrupted(KeyboardInterrupt):
    """A signal stopped the run at a safe point, after a checkpoint was written."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.signal_number = signal_number


def describe(error: BaseException) -> str:
    """Someone else's exception, on one line."""
    return " ".join(f"{type(error).__name__}: {error}".split())
