"""The files that a user names for a command to write."""

from pathlib import Path

from common.errors import UsageError

PICTURES = (".png", ".pdf", ".svg")


def output_path(flag: str, typed: str, suffixes: tuple[str, ...]) -> Path:
    """Makes its folder. Refuses, before any work is done, a file that could not be written."""
    path = Path(typed).expanduser()
    if path.suffix.lower() not in suffixes:
        raise UsageError(f"--{flag} must end in {' or '.join(suffixes)}, got {typed!r}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        is_new = not path.exists()
        path.open("ab").close()
        if is_new:
            path.unlink()
    except OSError as error:
        raise UsageError(f"cannot write --{flag}={typed}: {error.strerror}") from None
    return path


def as_text(cell: str) -> str:
    """For a CSV file: a spreadsheet would run a cell that begins like a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
