"""Times a training program from outside: start, train for a while, stop, resume, evaluate."""

import contextlib
import dataclasses
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import psutil

from benchmarks.references import Reference
from common.results.runs import read_series
from common.run.folder import METRICS_FILE

POLL_SECONDS = 0.25
_CALL_MAIN = "import json, sys, {0} as p; p.main(p.Config(**json.loads(sys.argv[1])))"


@dataclasses.dataclass(frozen=True)
class Training:
    program: str
    shown: dict[str, Any]  # The settings that the table names.
    hidden: dict[str, Any]
    api: bool  # Call main(config), and not the command.
    marker: str  # The rate is taken between rows with this key, which show that it is learning.
    seconds: float = 3.0
    reference: Callable[[], Reference] | None = None
    resumes: bool = False  # Time resuming and evaluating too.

    @property
    def flags(self) -> str:
        return " ".join(f"{name}={value}" for name, value in self.shown.items())

    def measure(self, swap: bool) -> dict[str, Any]:
        api = self.api != swap
        before = self.reference and self.reference()
        with tempfile.TemporaryDirectory() as folder:
            settings = self.hidden | self.shown | {"run_dir": folder}
            with _started(self.program, settings, api) as process:
                row: dict[str, Any] = self._watch(process, Path(folder))
                process.terminate()
                row["save"] = timed(process.wait)
            if self.resumes:
                row["resume"] = _time_resuming(self.program, settings, api)
                row["evaluate"] = time_command("common.evaluate", folder, "--episodes=1")
        if self.reference and before:
            row["reference"] = before[0], (before[1] + self.reference()[1]) / 2
        return row | {"way": "API" if api else "CLI"}

    def _watch(self, process: subprocess.Popen, folder: Path) -> dict[str, float]:
        began, start, peak = time.perf_counter(), 0.0, 0.0
        metrics = folder / METRICS_FILE
        while process.poll() is None:
            peak = max(peak, _gigabytes(process))
            time.sleep(POLL_SECONDS)
            if not metrics.exists():  # It is opened when the agent is ready.
                continue
            start = start or time.perf_counter() - began
            if time.perf_counter() < began + start + self.seconds:
                continue
            steps, seconds = (
                read_series(folder, x, [self.marker]).get(self.marker, [[0]])[0]
                for x in ("step", "seconds")
            )
            if (span := seconds[len(steps) - 1] - seconds[0]) >= self.seconds:
                return {"start": start, "rate": (steps[-1] - steps[0]) / span, "memory": peak}
        sys.exit(f"error: {self.program} {self.flags} ended: {process.communicate()[0]}")


@dataclasses.dataclass(frozen=True)
class Lasting:
    """A run to its end, which is then made longer. The rate is of all its training."""

    program: str
    settings: dict[str, Any]
    length_flag: str
    length: int

    @property
    def flags(self) -> str:
        return f"whole run, {self.length_flag}={self.length}"

    def measure(self, swap: bool) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            settings, peak = self.settings | {"run_dir": folder, self.length_flag: self.length}, 0.0
            with _started(self.program, settings, swap) as process:
                while process.poll() is None:
                    peak = max(peak, _gigabytes(process))
                    time.sleep(POLL_SECONDS)
            steps, seconds = read_series(Path(folder), "step", ["seconds"])["seconds"]
            longer = settings | {self.length_flag: 2 * self.length}
            row = {"resume": _time_resuming(self.program, longer, swap), "memory": peak}
        return row | {"way": "API" if swap else "CLI", "rate": steps[-1] / seconds[-1]}


@contextlib.contextmanager
def _started(program: str, settings: dict[str, Any], api: bool) -> Iterator[subprocess.Popen]:
    words = ["-m", program, *(f"--{name}={value}" for name, value in settings.items())]
    if api:
        words = ["-c", _CALL_MAIN.format(program), json.dumps(settings)]
    pipes: Any = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([sys.executable, *words], **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.communicate()


def _gigabytes(process: subprocess.Popen) -> float:
    try:
        family = psutil.Process(process.pid)
        return sum(p.memory_info().rss for p in (family, *family.children())) / 1e9
    except psutil.NoSuchProcess:
        return 0.0


def _time_resuming(program: str, settings: dict[str, Any], api: bool) -> float:
    began = time.perf_counter()
    with _started(program, settings, api) as process:
        if not any("Resuming" in line for line in process.stdout or ()):
            sys.exit(f"error: {program} did not resume")
        return time.perf_counter() - began


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def time_command(module: str, *args: str) -> float:
    command = [sys.executable, "-m", module, *args]
    return timed(lambda: subprocess.run(command, check=True, capture_output=True))
