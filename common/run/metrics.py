"""The record of a run: metrics.jsonl, mirrored for TensorBoard."""

import codecs
import json
import math
import os
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from common.errors import RunError
from common.run import console
from common.run.folder import METRICS_FILE, TENSORBOARD_FOLDER, UNREADABLE_FILE, RunFolder

Row = dict[str, float]

_decode_row = msgspec.json.Decoder(dict[str, int | float]).decode
_OUR_EVENTS = re.compile(r"events\.out\.tfevents\.\d+\.\d{6}")


def require_finite(row: Row) -> None:
    for name, value in row.items():
        if not math.isfinite(value):
            raise RunError(f"{name} is {'NaN' if math.isnan(value) else 'infinite'}")


class Window:
    """Means of per-step statistics since they were last taken."""

    def __init__(self) -> None:
        self._totals: dict[str, list[float]] = {}  # The sum and the count of each statistic.

    def add(self, row: Mapping[str, float]) -> None:
        for key, value in row.items():
            total = self._totals.setdefault(key, [0.0, 0])
            total[0] += value
            total[1] += 1

    def __len__(self) -> int:
        return int(max((count for _, count in self._totals.values()), default=0))

    def take(self) -> Row:
        totals, self._totals = self._totals, {}
        return {key: total / count for key, (total, count) in totals.items()}

    def get_state(self) -> dict[str, Any]:
        return self._totals

    def set_state(self, state: dict[str, Any]) -> None:
        self._totals = state


class Kept(NamedTuple):
    """What a resumed run keeps of metrics.jsonl."""

    rows: list[Row]
    lines: list[bytes]  # The text of each row.
    unreadable: list[bytes]

    @property
    def size(self) -> int:
        return sum(map(len, self.lines))


def read_log(folder: Path, seconds: float) -> Kept:
    """Drops the rows written after the checkpoint's time; the resumed run will write them again."""
    path, kept = folder / METRICS_FILE, Kept([], [], [])
    text = path.read_bytes().removeprefix(codecs.BOM_UTF8) if path.exists() else b""
    for line in filter(None, map(bytes.strip, text.splitlines())):
        try:
            row = _decode_row(line)
            _, time_ = row["step"], row["seconds"]
        except ValueError, KeyError, msgspec.DecodeError:
            kept.unreadable.append(line + b"\n")
            continue
        if time_ <= seconds:
            kept.rows.append(row)
            kept.lines.append(line + b"\n")
    return kept


class MetricsLog:
    """Appends rows to those that were kept."""

    def __init__(self, folder: RunFolder, kept: Kept, tensorboard: bool) -> None:
        if kept.unreadable:
            aside = folder.path / UNREADABLE_FILE
            lines = [aside.read_bytes() if aside.exists() else b"", *kept.unreadable]
            folder.write(UNREADABLE_FILE, lambda path: path.write_bytes(b"".join(lines)))
            console.warn(f"{len(kept.unreadable)} line(s) of the metrics are no rows; see {aside}")
        folder.write(METRICS_FILE, lambda path: path.write_bytes(b"".join(kept.lines)))
        self._file = (folder.path / METRICS_FILE).open("ab", buffering=0)
        self._board = None
        if tensorboard:
            self._board = _TensorBoard(folder.path / TENSORBOARD_FOLDER)
            for row in kept.rows:
                self._board.write(row)

    def write(self, row: Row) -> None:
        line = json.dumps(row, allow_nan=False).encode() + b"\n"
        while line:  # A filling disk takes part of a line before it refuses the rest.
            line = line[self._file.write(line) :]
        if self._board is not None:
            self._board.write(row)

    def sync(self) -> int:
        """Makes the rows so far outlast a power cut, and returns their size in bytes."""
        os.fsync(self._file.fileno())
        return os.fstat(self._file.fileno()).st_size

    def close(self) -> None:
        self._file.close()
        if self._board is not None:
            self._board.close()


class _TensorBoard:
    """Writes events anew, so that they never show rows that the record has dropped."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        for old in folder.iterdir():
            if _OUR_EVENTS.fullmatch(old.name):
                old.unlink()
        # A running TensorBoard moves on to a file only if its name sorts later.
        path = folder / f"events.out.tfevents.{time.time():.6f}"
        self._writer = RecordWriter(path.open("wb", buffering=0))
        self._add(file_version="brain.Event:2")

    def write(self, row: Row) -> None:
        values = [{"tag": key, "simple_value": row[key]} for key in row if key != "step"]
        self._add(step=int(row["step"]), summary={"value": values})

    def close(self) -> None:
        self._writer.close()

    def _add(self, **fields: Any) -> None:
        self._writer.write(Event(wall_time=time.time(), **fields).SerializeToString())
