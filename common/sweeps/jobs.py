"""Runs cells side by side, each in a process with cores and a GPU of its own."""

import ctypes
import functools
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from common.errors import Interrupted
from common.machine.cpus import usable_cpus
from common.run import console
from common.run.folder import disk_faults_reported
from common.run.signals import deferred_signals
from common.sweeps.cells import Cell

_POLL_SECONDS = 0.05
_PR_SET_PDEATHSIG = 1


def train_cells(cells: Sequence[Cell], root: Path, jobs: int | None) -> list[Cell]:
    """Trains those that are not finished, and returns those that failed. None fills the cores."""
    due, failed = [cell for cell in cells if not cell.is_finished()], []
    workers = max((getattr(cell.config, "workers", 1) for cell in cells), default=1)
    jobs = jobs or max(usable_cpus() // workers, 1)
    console.say(f"{len(due)} of {len(cells)} runs to train in {root}, {jobs} at a time")
    with disk_faults_reported(root):
        for done, (cell, failure) in enumerate(_run(due, jobs), start=1):
            failed += [] if failure is None else [cell]
            ending = "finished" if failure is None else f"FAILED: {failure}"
            console.say(f"{done}/{len(due)} {cell.folder.relative_to(root)} {ending}")
    return failed


def _run(cells: Sequence[Cell], jobs: int) -> Iterator[tuple[Cell, str | None]]:
    """Yields each cell as it ends, with the last line of its log if it failed."""
    waiting, jobs, gpus = list(reversed(cells)), min(jobs, len(cells)), _gpus()
    running: dict[int, tuple[Cell, subprocess.Popen]] = {}
    with deferred_signals() as stop:
        try:
            while (waiting or running) and stop.signal_number is None:
                for slot in range(jobs):
                    if slot in running and (status := running[slot][1].poll()) is not None:
                        cell, _ = running.pop(slot)
                        yield cell, _last_words(cell, status) if status else None
                    if slot not in running and waiting and stop.signal_number is None:
                        running[slot] = waiting[-1], _start(waiting.pop(), slot, jobs, gpus)
                time.sleep(_POLL_SECONDS)
        finally:
            for _, process in running.values():
                process.terminate()  # It saves its run.
            for _, process in running.values():
                process.wait()
    if stop.signal_number is not None:
        raise Interrupted("Stopped and saved. To resume, run the same command.", stop.signal_number)


def _start(cell: Cell, slot: int, jobs: int, gpus: Sequence[str]) -> subprocess.Popen:
    command = [sys.executable, "-m", cell.program, *cell.flags, f"--run_dir={cell.folder}"]
    variables = os.environ | ({"CUDA_VISIBLE_DEVICES": gpus[slot % len(gpus)]} if gpus else {})
    prepare = None
    if sys.platform == "linux":  # A run sizes its threads by the cores that it may use.
        cores = sorted(os.sched_getaffinity(0))
        share = cores[slot % len(cores) :: jobs][: max(usable_cpus() // jobs, 1)]
        prepare = functools.partial(_pin_and_tie, share, ctypes.CDLL(None).prctl)
    cell.log.parent.mkdir(parents=True, exist_ok=True)
    with cell.log.open("ab") as log:
        return subprocess.Popen(command, stdout=log, stderr=log, env=variables, preexec_fn=prepare)


def _pin_and_tie(cores: Sequence[int], prctl: Callable) -> None:
    os.sched_setaffinity(0, cores)
    prctl(_PR_SET_PDEATHSIG, signal.SIGTERM.value)  # Even a killed sweep leaves no run training.


def _gpus() -> list[str]:
    """Those that this job may use, as CUDA_VISIBLE_DEVICES names them."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return list(filter(None, visible.split(",")))
    if shutil.which("nvidia-smi") is None:
        return []
    listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
    return [str(i) for i in range(sum(line.startswith("GPU ") for line in listing.splitlines()))]


def _last_words(cell: Cell, status: int) -> str:
    lines = cell.log.read_text(errors="replace").splitlines()
    return lines[-1] if lines and status > 0 else f"exit status {status}"
