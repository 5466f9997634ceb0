"""Finds run folders, reads their records, and groups them by the settings that differ."""

import collections
import dataclasses
import functools
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from common import programs
from common.config import settings_of
from common.errors import UsageError
from common.run.folder import CONFIG_FILE, METRICS_FILE, read_record

_NO_SETTINGS = {"seed", "threads", "versions", "format_version", "finished", "use_tensorboard"}
_TELLING = ("program", "preset", "agent", "planner", "policy")  # Preferred in a label.


@dataclasses.dataclass(frozen=True)
class Run:
    game: str
    settings: Mapping[str, str]  # Those that affect results, but for the game and the seed.
    finished: bool
    series: Mapping[str, np.ndarray]  # For each metric that it has, [2, rows]: x and the value.


def find_runs(roots: Iterable[str]) -> list[Path]:
    found: dict[Path, None] = {}
    for root in roots:
        walk = os.walk(Path(root).expanduser())
        own = [Path(name) for name, _, files in walk if {CONFIG_FILE, METRICS_FILE} <= set(files)]
        if not own:
            raise UsageError(f"there is no run in {root}; name run folders, or folders above them")
        found |= dict.fromkeys(folder.resolve() for folder in own)
    return sorted(found)


def read_run(folder: Path, x: str, metrics: Sequence[str]) -> Run:
    record = read_record(folder)
    game, kwargs = str(record.pop("env", "")), record.pop("env_kwargs", None)
    defaults, ignored = _known_settings(str(record["program"]))
    settings = {
        name: value if isinstance(value, str) else json.dumps(value, sort_keys=True)
        for name, value in (defaults | record).items()
        if name not in ignored
    }
    game += f" {json.dumps(kwargs, sort_keys=True)}" if kwargs else ""
    return Run(game, settings, record.get("finished", True), read_series(folder, x, metrics))


def read_series(folder: Path, x: str, metrics: Sequence[str]) -> dict[str, np.ndarray]:
    names = {f"key{index}": key for index, key in enumerate(dict.fromkeys([x, *metrics]))}
    fields = [(name, float, np.nan) for name in names]
    decoder = msgspec.json.Decoder(msgspec.defstruct("Row", fields, rename=names, gc=False))
    text = (folder / METRICS_FILE).read_bytes()
    try:
        rows = decoder.decode_lines(text[: text.rfind(b"\n") + 1])  # A live run may be mid-line.
    except msgspec.DecodeError as error:
        raise UsageError(f"{folder / METRICS_FILE} is damaged: {error}") from None
    columns = {key: np.array([getattr(row, name) for row in rows]) for name, key in names.items()}
    pairs = {metric: np.array([columns[x], columns[metric]]) for metric in metrics}
    whole = {metric: pair[:, ~np.isnan(pair).any(axis=0)] for metric, pair in pairs.items()}
    return {metric: pair for metric, pair in whole.items() if pair.size}


@functools.cache
def _known_settings(program: str) -> tuple[dict[str, Any], set[str]]:
    """The defaults, which stand for settings newer than a run; and the names that do not matter."""
    if program not in programs.installed().names:
        return {}, _NO_SETTINGS
    settings = settings_of(programs.config_class(program))
    ignored = {name for name, setting in settings.items() if setting.may_change}
    ignored -= {"load_model", "preset"}
    defaults = {name: setting.default for name, setting in settings.items()}
    return defaults, _NO_SETTINGS | ignored | {"env", "env_kwargs"}


def group_runs(runs: Sequence[Run]) -> dict[tuple[str, str], list[Run]]:
    """By the game, and by a label that tells the different runs of that game apart."""
    groups = collections.defaultdict(list)
    for game in {run.game for run in runs}:
        own = [run for run in runs if run.game == game]
        names = _telling_apart([run.settings for run in own])
        for run in own:
            label = ", ".join(f"{k}={run.settings[k]}" for k in names if k in run.settings)
            groups[game, label or run.settings["program"]].append(run)
    return dict(sorted(groups.items()))


def _telling_apart(settings: Sequence[Mapping[str, str]]) -> list[str]:
    """Leaves out what follows from the rest, such as the many values of a preset."""

    def count(names: Sequence[str]) -> int:
        return len({tuple(map(own.get, names)) for own in settings})

    names: list[str] = []
    for name in dict.fromkeys([*_TELLING, *(name for own in settings for name in own)]):
        if count([*names, name]) > count(names):
            names.append(name)
    return names
