"""The record of a run: metrics.jsonl, mirrored for TensorBoard."""

import json
import math
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from common.errors import RunError
from common.run import console
from common.run.folder import METRICS_FILE

Row = dict[str, float]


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


class MetricsLog:
    """Appends rows to the first `keep_bytes` of the record; later ones are of a lost future."""

    def __init__(self, folder: Path, keep_bytes: int, tensorboard: bool) -> None:
        self._file = (folder / METRICS_FILE).open("a+b", buffering=0)
        self._file.seek(0)
        kept = self._file.readall()[:keep_bytes]
        if len(kept) < keep_bytes:
            console.warn("metrics.jsonl is shorter than at the checkpoint; some rows are missing")
            kept = kept[: kept.rfind(b"\n") + 1]
        self._file.truncate(len(kept))
        self._board = None
        if tensorboard:
            self._board = _TensorBoard(folder / "tensorboard")
            for line in kept.splitlines():
                self._board.write(json.loads(line))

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
        for old in folder.glob("events.out.tfevents.*"):
            old.unlink()
        # A running TensorBoard moves on to a file only if its name sorts later.
        path = folder / f"events.out.tfevents.{time.time():.6f}"
        self._writer = RecordWriter(path.open("wb", buffering=0))
        self._add(file_version="brain.Event:2")

    def write(self, row: Row) -> None:
        values = [{"tag": key, "simple_value": row[key]} for key in row if key != "step"]
        self._add(step=row["step"], summary={"value": values})

    def close(self) -> None:
        self._writer.close()

    def _add(self, **fields: Any) -> None:
        self._writer.write(Event(wall_time=time.time(), **fields).SerializeToString())
