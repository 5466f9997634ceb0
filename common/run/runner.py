"""The training schedule of every program: advance, log, evaluate, save, stop and resume."""

import contextlib
import dataclasses
import shlex
import time
from typing import Any, Protocol

from common.errors import Interrupted, RunError
from common.run import console
from common.run.checkpoint import State
from common.run.folder import WEIGHTS_FILE, RunFolder, disk_faults_reported
from common.run.metrics import MetricsLog, Row, require_finite
from common.signals import deferred_signals

SAVE_EVERY_SECONDS = 300.0


class Agent(Protocol):
    """An algorithm. Every moment between two calls of `advance` is a safe point to save at.

    If it has weights, it also has `save_weights(path)`. If its schedule has evaluations, it also
    has `evaluate() -> Row`, which plays without changing what training does next.
    """

    steps: int  # Progress, in the unit of the paper's x-axis.

    @property
    def finished(self) -> bool: ...

    def advance(self) -> Row:
        """Does the paper's smallest unit of acting and learning. Returns a row to log, or {}."""

    def get_state(self) -> State: ...

    def set_state(self, state: State) -> None: ...


@dataclasses.dataclass(frozen=True, kw_only=True)
class Schedule:
    """In the unit of the agent's attribute `counted`."""

    unit: str
    length: int
    eval_every: int | None = None
    save_every: int | None = None
    eval_offset: int = 0  # Evaluations fall on the steps offset + k * eval_every.
    eval_at_start: bool = False
    eval_at_end: bool = False
    counted: str = "steps"


def train(agent: Agent, folder: RunFolder, schedule: Schedule, tensorboard: bool) -> None:
    """Runs `agent` to its end, from the folder's last checkpoint if there is one."""
    with disk_faults_reported(folder.path), deferred_signals() as signals:
        run = _Run(agent, folder, tensorboard)
        with contextlib.closing(run.log):
            run.loop(schedule, signals)
    if not agent.finished:
        raise Interrupted(
            f"Stopped and saved at {getattr(agent, schedule.counted):,} {schedule.unit}. "
            f"To resume, run the same command with --run_dir={shlex.quote(str(folder.path))}",
            signals[0],
        )


class _Run:
    def __init__(self, agent: Any, folder: RunFolder, tensorboard: bool) -> None:
        self._agent, self._folder = agent, folder
        saved = folder.load()
        self._origin = time.monotonic() - (saved["seconds"] if saved else 0.0)
        if saved:
            agent.set_state(saved["agent"])
            console.say(f"Resuming at step {agent.steps:,}.")
        folder.write_config(finished=False)
        self.log = MetricsLog(folder.path, saved["metrics_bytes"] if saved else 0, tensorboard)
        self._save(checkpoint=not saved)

    def loop(self, schedule: Schedule, signals: list[int]) -> None:
        agent = self._agent
        self._counted = schedule.counted
        self._progress = console.Progress(self._done, schedule.length, schedule.unit)
        try:
            while not agent.finished and not signals:
                self._advance(schedule)
            if self._has_unsaved_work:
                self._save()
            # After the checkpoint, so that a continued run drops this row.
            if agent.finished and schedule.eval_at_end and self._done % (schedule.eval_every or 1):
                self._record(agent.evaluate())
            self._folder.write_config(finished=agent.finished)
        except RunError as error:
            raise RunError(
                f"at step {agent.steps}: {error}; the checkpoint of step {self._saved_step} is kept"
            ) from error
        finally:
            self._progress.close()

    @property
    def _done(self) -> int:
        return getattr(self._agent, self._counted)

    def _advance(self, schedule: Schedule) -> None:
        agent, before, offset = self._agent, self._done, schedule.eval_offset
        if schedule.eval_at_start and schedule.eval_every and agent.steps == 0:
            self._record(agent.evaluate())
        self._record(agent.advance())
        if _crossed(schedule.eval_every, before - offset, self._done - offset):
            self._record(agent.evaluate())
        self._has_unsaved_work = True
        is_time = time.monotonic() - self._saved_at >= SAVE_EVERY_SECONDS
        if is_time or _crossed(schedule.save_every, before, self._done):
            self._save()

    def _record(self, row: Row) -> None:
        if row:
            require_finite(row)
            self.log.write({"step": self._agent.steps, "seconds": self._seconds(), **row})
        self._progress.update(self._done, row)

    def _save(self, checkpoint: bool = True) -> None:
        if checkpoint:
            state = {"agent": self._agent.get_state(), "metrics_bytes": self.log.sync()}
            self._folder.save({**state, "seconds": self._seconds()})
        if hasattr(self._agent, "save_weights"):
            self._folder.write(WEIGHTS_FILE, self._agent.save_weights)
        self._saved_at, self._saved_step = time.monotonic(), self._agent.steps
        self._has_unsaved_work = False

    def _seconds(self) -> float:
        return round(time.monotonic() - self._origin, 6)


def _crossed(period: int | None, before: int, after: int) -> bool:
    """Whether a multiple of `period` was passed: one advance can be many steps."""
    return period is not None and after // period > before // period
