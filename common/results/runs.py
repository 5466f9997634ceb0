"""Finds run folders, and reads their settings and their rows."""

import codecs
import contextlib
import dataclasses
import functools
import json
import operator
import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from common.errors import UsageError
from common.flags.settings import settings_of, without_aliases
from common.results import protocols
from common.run import console, programs
from common.run.folder import METRICS_FILE
from common.run.record import CONFIG_FILE, read_record

Columns = dict[str, np.ndarray]  # For each key, its value in every row; NaN where a row lacks it.

_NOT_SETTINGS = {
    *("program", "format_version", "versions", "threads", "finished", "saved_step", "protocol"),
    *("env", "env_kwargs", "seed", "use_tensorboard"),
    "max_episode_steps",  # The protocol holds the horizon that results from it.
}


@dataclasses.dataclass(frozen=True)
class Run:
    folder: Path
    name: str  # What the user calls its group, or "".
    program: str
    game: str
    seed: Hashable
    protocol: protocols.Protocol
    settings: Mapping[
        str, Hashable
    ]  # The others that affect results; those that name the agent first.
    defaults: Mapping[str, Hashable]  # Of its program, under its preset.
    finished: bool

    def read(self, keys: Iterable[str]) -> Columns:
        """Those columns, and the counters `step`, `env_steps` and `episodes`."""
        counters = ["step", "env_steps", "episodes", "episode_length"]
        columns = read_columns(self.folder, [*keys, *counters])
        protocols.complete(columns, self.protocol.unit)
        return columns


def find_runs(roots: Iterable[str]) -> list[Path]:
    """The run folders in or under the roots, each once, with links resolved."""
    found: set[Path] = set()
    for root in roots:
        if not (own := _runs_under(os.path.realpath(os.path.expanduser(root)))):
            raise UsageError(f"there is no run in {root}; name run folders, or folders above them")
        found.update(own)
    return sorted(found)


def _runs_under(root: str) -> list[Path]:
    def warn(error: OSError) -> None:
        if isinstance(error, PermissionError):
            console.warn(f"{error.filename} is left out: {error.strerror}")

    found, waiting, seen = [], [root], {root}
    while waiting:
        folder = waiting.pop()
        _, children, files = next(os.walk(folder, onerror=warn), ("", [], []))
        if {CONFIG_FILE, METRICS_FILE} <= set(files):
            found.append(Path(folder))
        for child in children:
            target = os.path.realpath(os.path.join(folder, child))
            # A link that leads upwards would bring in runs that were not named.
            if target not in seen and os.path.commonpath([target, folder]) != target:
                seen.add(target)
                waiting.append(target)
    return found


def read_run(folder: Path, name: str = "") -> Run:
    record = read_record(folder)
    program, game = str(record["program"]), str(record.get("env", ""))
    if kwargs := record.get("env_kwargs"):
        game += f" {_hashable(kwargs)}"
    defaults, before, ignored = _defaults(program)
    if config := _config_class(program):
        record = without_aliases(config, record)
    whole = {name: record.get(name, value) for name, value in before.items()}
    protocol = protocols.read_protocol(record, config, whole)
    leading = {name: whole[name] for name in (config.VARIANTS if config else ())}
    settings = {k: _hashable(v) for k, v in (leading | whole | record).items() if k not in ignored}
    return Run(
        folder=folder,
        name=name,
        program=program,
        game=game,
        seed=_hashable(record.get("seed", str(folder))),
        protocol=protocol,
        settings=settings,
        defaults={k: _hashable(v) for k, v in (defaults | _preset(program, record)).items()},
        finished=bool(record.get("finished", True)),
    )


@functools.cache
def _config_class(program: str) -> Any:
    return programs.config_class(program) if program in programs.installed().names else None


@functools.cache
def _defaults(program: str) -> tuple[dict[str, Any], dict[str, Any], set[str]]:
    """Today's defaults; the values of settings newer than a run; and those that do not matter."""
    settings = settings_of(config) if (config := _config_class(program)) else {}
    # A resumed run may change its length, and yet schedules follow it.
    lengths = {"max_env_steps", *(config.PROGRAM_LENGTH if config else ())}
    harmless = {name for name, setting in settings.items() if setting.may_change} - lengths
    defaults = {name: setting.default for name, setting in settings.items()}
    return defaults, {k: s.value_before for k, s in settings.items()}, harmless | _NOT_SETTINGS


def _preset(program: str, record: Mapping[str, Any]) -> dict[str, Any]:
    with contextlib.suppress(UsageError):  # The run's preset may no longer exist.
        if config := _config_class(program):
            return config.preset_in(record)
    return {}


def _hashable(value: Any) -> Hashable:
    if isinstance(value, list | tuple):
        return tuple(map(_hashable, value))
    if isinstance(value, dict):
        return json.dumps(value, sort_keys=True, ensure_ascii=False)
    return value


def read_columns(folder: Path, keys: Iterable[str]) -> Columns:
    """Those keys of a run's metrics.jsonl."""
    names = {f"key{index}": key for index, key in enumerate(dict.fromkeys(keys))}
    try:
        row_type = msgspec.defstruct(
            "Row", [(name, float, np.nan) for name in names], rename=names, gc=False
        )
    except ValueError:
        raise UsageError("a key of metrics.jsonl cannot hold a quote or a backslash") from None
    rows = _read_rows(folder / METRICS_FILE, msgspec.json.Decoder(row_type))
    return {
        key: np.fromiter(map(operator.attrgetter(name), rows), float, len(rows))
        for name, key in names.items()
    }


def _read_rows(path: Path, decoder: msgspec.json.Decoder) -> list[Any]:
    try:
        text = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    with contextlib.suppress(ValueError):
        return decoder.decode_lines(text)
    rows, damaged = [], []
    for number, line in enumerate(text.splitlines(keepends=True), start=1):
        try:
            rows.append(decoder.decode(line))
        except ValueError:
            if line.strip() and line.endswith(b"\n"):  # A live run may be in its last line.
                damaged.append(number)
    if damaged:
        more = f", and {len(damaged) - 1:,} more" if damaged[1:] else ""
        console.warn(f"{path} is damaged: line {damaged[0]:,} is left out{more}")
    return rows


def read_series(folder: Path, x: str, metrics: Sequence[str]) -> dict[str, np.ndarray]:
    """For each metric that the run logs beside x, [2, rows]: x and the value."""
    columns = read_columns(folder, [x, *metrics])
    pairs = {metric: np.array([columns[x], columns[metric]]) for metric in metrics}
    whole = {metric: pair[:, ~np.isnan(pair).any(axis=0)] for metric, pair in pairs.items()}
    return {metric: pair for metric, pair in whole.items() if pair.size}
