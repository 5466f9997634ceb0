"""Runs cells side by side, each in a process on cores of its own."""

import functools
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence

from common.errors import Interrupted
from common.run.cells import Cell
from common.signals import deferred_signals

_POLL_SECONDS = 0.05


def run_cells(program: str, cells: Sequence[Cell], jobs: int) -> Iterator[tuple[Cell, str | None]]:
    """Yields each cell as it ends, with the last line of its log if it failed."""
    waiting, jobs = list(reversed(cells)), min(jobs, len(cells))
    running: dict[int, tuple[Cell, subprocess.Popen]] = {}
    with deferred_signals() as signals:
        try:
            while (waiting or running) and not signals:
                for slot in range(jobs):
                    if slot in running and (status := running[slot][1].poll()) is not None:
                        cell, _ = running.pop(slot)
                        yield cell, _last_words(cell, status) if status else None
                    if slot not in running and waiting:
                        running[slot] = waiting[-1], _start(program, waiting.pop(), slot, jobs)
                time.sleep(_POLL_SECONDS)
        finally:
            for _, process in running.values():
                process.terminate()  # It saves its run.
            for _, process in running.values():
                process.wait()
    if signals:
        raise Interrupted("Stopped and saved. To resume, run the same command.", signals[0])


def _start(program: str, cell: Cell, slot: int, jobs: int) -> subprocess.Popen:
    pin = None
    if hasattr(os, "sched_getaffinity"):  # A run sizes its threads by the cores that it may use.
        cores = sorted(os.sched_getaffinity(0))
        pin = functools.partial(os.sched_setaffinity, 0, cores[slot::jobs] or cores)
    command = [sys.executable, "-m", program, *cell.flags, f"--run_dir={cell.folder}"]
    cell.log.parent.mkdir(parents=True, exist_ok=True)
    with cell.log.open("ab") as log:
        return subprocess.Popen(command, stdout=log, stderr=log, preexec_fn=pin)


def _last_words(cell: Cell, status: int) -> str:
    lines = cell.log.read_text(errors="replace").splitlines()
    return lines[-1] if lines and status > 0 else f"exit status {status}"
