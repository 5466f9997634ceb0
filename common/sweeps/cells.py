"""The cells of a sweep: one run each, in a folder whose name follows from its flags."""

import contextlib
import dataclasses
import itertools
import json
import math
import re
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from common.config import lengths_of
from common.errors import UsageError
from common.flags.settings import flags_of, recorded_settings, settings_of, without_aliases
from common.run.folder import is_shorter
from common.run.record import Record, find_record
from common.run.start_weights import weights_file

MOST_CELLS = 100_000
_LABEL_LENGTH = 80


@dataclasses.dataclass(frozen=True)
class Cell:
    program: str
    folder: Path
    flags: list[str]
    config: Any

    @property
    def log(self) -> Path:
        return self.folder.with_suffix(".log")

    def is_finished(self) -> bool:
        """With the length that is asked for."""
        record, earlier = _earlier_run(self.folder, type(self.config))
        lengths = lengths_of(self.config).items()
        return bool(record.get("finished")) and all(earlier[k] == length for k, length in lengths)


def make_cells(
    program: str,
    config_class: Any,
    axes: Mapping[str, Sequence[Any]],
    seeds: Sequence[int],
    root: Path,
    unshown: Collection[str] = (),
) -> list[Cell]:
    """Every combination, with the seed changing slowest. Each is checked as its program would.

    The `unshown` settings are left out of the readable part of the folders' names.
    """
    settings, axes, cells = flags_of(config_class), without_aliases(config_class, axes), {}
    if unknown := axes.keys() - (settings.keys() - {"seed", "run_dir"}):
        raise UsageError(f"a sweep cannot pass on --{min(unknown)}; see --seeds and --sweep_dir")
    if len(seeds) * math.prod(map(len, axes.values())) > MOST_CELLS:
        raise UsageError(f"the sweep is over the limit of {MOST_CELLS:,} runs")
    naming = [name for name in sorted(axes) if len(axes[name]) > 1 or not settings[name].may_change]
    combinations = [
        dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())
    ]
    configs = [config_class(**given) for given in combinations]
    places = [list(_places(program, config, naming, unshown)) for config in configs]
    for seed in seeds:
        for given, config, labels in zip(combinations, configs, places, strict=True):
            folders = [root / label / f"seed{seed}" for label in labels]
            folder = _choose(folders, program, config.resolved(), naming)
            typed = (
                lengths_of(config) | given | {"seed": seed}
            )  # Or a run would keep its last length.
            flags = [f"--{name}={_typed(value)}" for name, value in typed.items()]
            cells[folder] = Cell(program, folder, flags, config)
    return list(cells.values())


def _places(
    program: str, config: Any, naming: Sequence[str], unshown: Collection[str]
) -> Iterator[str]:
    """The usual name of a cell; one for when a longer run has that; and those that 0.2.1 gave."""
    shown = {name: getattr(config, name) for name in naming if name not in unshown}
    whole = {name: getattr(config.resolved(), name) for name in naming}
    if source := getattr(config, "load_model", None):
        whole["weights"] = _checksum(weights_file(source))
    first = ("env", *config.VARIANTS)
    yield _label(shown, [program, whole], first)
    yield _label(shown, [program, whole, lengths_of(config)], first)
    if alias := getattr(settings_of(config.__class__).get("max_episode_steps"), "alias", ""):
        shown = dict(
            sorted((alias if k == "max_episode_steps" else k, v) for k, v in shown.items())
        )
    for values in (shown, {name: shown[name] for name in shown if name != config.PRESET_FLAG}):
        yield _label(values, values, first)


def _choose(folders: Sequence[Path], program: str, config: Any, naming: Sequence[str]) -> Path:
    usual, for_shorter, *released = folders
    for folder in released:
        record, earlier = _earlier_run(folder, type(config))
        is_alike = earlier and all(earlier[name] == getattr(config, name) for name in naming)
        if is_alike and record["program"] == program and not is_shorter(config, earlier):
            return folder
    earlier = _earlier_run(usual, type(config))[1]
    return for_shorter if earlier and is_shorter(config, earlier) else usual


def _earlier_run(folder: Path, config_class: Any) -> tuple[Record, Record]:
    """Its record and its settings. If they are damaged, its own run will say so."""
    with contextlib.suppress(UsageError):
        if record := find_record(folder):
            return record, recorded_settings(config_class, record)
    return {}, {}


def _checksum(path: Path) -> int:
    try:
        return zlib.crc32(path.read_bytes())
    except OSError as error:
        raise UsageError(f"cannot read {path} for --load_model: {error.strerror}") from None


def _label(shown: Mapping[str, Any], identity: Any, first: Sequence[str]) -> str:
    """Readable, safe as one part of a path, and with a checksum that keeps it apart from others."""
    names = sorted(shown, key=lambda name: name not in first)
    words = "_".join(f"{name}={shown[name]}" for name in names) or "defaults"
    readable = re.sub(r"[^\w.=-]+", "-", words, flags=re.ASCII)[:_LABEL_LENGTH]
    return f"{readable}_{zlib.crc32(json.dumps(identity, sort_keys=True).encode()):08x}"


def _typed(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return json.dumps(value) if isinstance(value, dict) else str(value)
