"""A run's config.json. Reading it imports nothing heavy, and nothing that it names."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from common.errors import UsageError

FORMAT_VERSION = 1
CONFIG_FILE = "config.json"
ORIGIN_FILE = ".origin"
_MOST_THREADS = 1024

Record = dict[str, Any]


def read_record(folder: Path, remedy: str = "name a run folder") -> Record:
    path = folder / CONFIG_FILE
    try:
        record = json.loads(path.read_text(encoding="utf-8-sig"))
        program, version, threads = (record[k] for k in ("program", "format_version", "threads"))
    except OSError, ValueError, KeyError, TypeError, RecursionError:
        raise UsageError(f"{path} does not describe a run; {remedy}") from None
    if version != FORMAT_VERSION:
        raise UsageError(f"{folder} has format {version}; open it with a newer release")
    if not isinstance(program, str):
        raise UsageError(f'"program" in {path} must be a module\'s name, got {program!r}')
    if type(threads) is not int or not 1 <= threads <= _MOST_THREADS:
        raise UsageError(
            f'"threads" in {path} must be a whole number from 1 to {_MOST_THREADS}, got {threads!r}'
        )
    return record


def find_record(run_dir: str | Path | None) -> Record | None:
    """The record of the run that `--run_dir` would resume, if there is one."""
    if run_dir is None or not ((folder := Path(run_dir).expanduser()) / CONFIG_FILE).is_file():
        return None
    return read_record(folder, remedy="choose another --run_dir")


def origin(folder: Path, modules: Iterable[str]) -> str:
    """Says that these modules were named for this very folder. No copy of it has the same text."""
    status = folder.stat()
    return hashlib.sha256(f"{status.st_ino} {status.st_uid} {sorted(modules)}".encode()).hexdigest()


def were_named_here(folder: Path, modules: Iterable[str]) -> bool:
    """Whether the user has named the modules for this folder, so that it is not a stranger's."""
    path = folder / ORIGIN_FILE
    return path.is_file() and path.read_bytes() == origin(folder, modules).encode()
