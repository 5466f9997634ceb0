"""The cells of a sweep: one run each, in a folder whose name follows from its flags."""

import dataclasses
import itertools
import json
import re
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from common.config import settings_of
from common.errors import UsageError
from common.run.folder import CONFIG_FILE, read_record

MOST_CELLS = 100_000
_LABEL_LENGTH = 80


@dataclasses.dataclass(frozen=True)
class Cell:
    folder: Path
    flags: list[str]
    config: Any

    @property
    def log(self) -> Path:
        return self.folder.with_suffix(".log")

    def is_finished(self) -> bool:
        """With this length, and whatever else a resumed run may change."""
        if not (self.folder / CONFIG_FILE).exists():
            return False
        try:
            record = read_record(self.folder)
        except UsageError:
            return False  # Its own run will say what is wrong.
        settings = settings_of(self.config.__class__)
        free = [name for name in record if name in settings and settings[name].may_change]
        return all(record[k] == getattr(self.config, k) for k in free) and bool(
            record.get("finished")
        )


def make_cells(
    config_class: Any, axes: Mapping[str, Sequence[Any]], seeds: Sequence[int], root: Path
) -> list[Cell]:
    """Every combination, with the seed changing slowest. Each is checked as its program would."""
    settings, cells = settings_of(config_class), {}
    if unknown := axes.keys() - (settings.keys() - {"seed", "run_dir"}):
        raise UsageError(f"a sweep cannot pass on --{min(unknown)}; see --seeds and --sweep_dir")
    combinations = itertools.product(seeds, *axes.values())
    if len(chosen := list(itertools.islice(combinations, MOST_CELLS + 1))) > MOST_CELLS:
        raise UsageError(f"the sweep is over the limit of {MOST_CELLS:,} runs")
    naming = [name for name in sorted(axes) if len(axes[name]) > 1 or not settings[name].may_change]
    for seed, *values in chosen:
        given = dict(zip(axes, values, strict=True)) | {"seed": seed}
        config = config_class(**given)
        label = _label({name: getattr(config, name) for name in naming})
        flags = [f"--{name}={_typed(value)}" for name, value in given.items()]
        cells[label, seed] = Cell(root / label / f"seed{seed}", flags, config)
    return list(cells.values())


def _label(values: Mapping[str, Any]) -> str:
    """Readable, safe as one part of a path, and with a checksum that keeps it apart from others."""
    first = ("env", "preset", "agent", "planner", "policy", "search")
    names = sorted(values, key=lambda name: name not in first)
    words = "_".join(f"{name}={values[name]}" for name in names) or "defaults"
    readable = re.sub(r"[^\w.=-]+", "-", words, flags=re.ASCII)[:_LABEL_LENGTH]
    return f"{readable}_{zlib.crc32(json.dumps(values, sort_keys=True).encode()):08x}"


def _typed(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return json.dumps(value) if isinstance(value, dict) else str(value)
