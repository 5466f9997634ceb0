"""The training loop of every program: advance, log, evaluate, save, stop and resume."""

import contextlib
import shlex
import time
from collections.abc import Sequence

from common.config import AgentConfig, RunConfig
from common.envs.global_generators import give_back
from common.errors import Interrupted, RunError
from common.play import Player, evaluate_on_shared_starts
from common.run import console, signals
from common.run.agent import Agent, Evaluates, Plans, Plays, SavesWeights, ShowsScore
from common.run.checkpoint import State
from common.run.folder import WEIGHTS_FILE, RunFolder, disk_faults_reported
from common.run.metrics import MetricsLog, Row, read_log, require_finite
from common.run.schedule import Callback, Schedule, crossed

SAVE_EVERY_SECONDS = 300.0
# A signal may have to drop an advance that is this slow, so one is followed by a checkpoint,
SLOW_ADVANCE_SECONDS = 1.0
_MOST_SAVING_SHARE = 0.05  # as long as saving takes no more than this share of the time.


def train(
    agent: Agent,
    folder: RunFolder,
    schedule: Schedule,
    config: RunConfig,
    callbacks: Sequence[Callback] = (),
) -> None:
    """Runs `agent` to its end, from the folder's last checkpoint if there is one."""
    with disk_faults_reported(folder.path), signals.deferred_signals() as stop:
        run = _Run(agent, folder, schedule, config, callbacks, stop)
        try:
            is_done = run.train()
        except signals.Abandoned:
            is_done = False
    if not is_done and stop.signal_number is not None:
        raise Interrupted(
            f"Stopped and saved{run.saved_progress}. To resume, run the same command with "
            f"--run_dir={shlex.quote(str(folder.path))}",
            stop.signal_number,
        )


class _Run:
    def __init__(
        self,
        agent: Agent,
        folder: RunFolder,
        schedule: Schedule,
        config: RunConfig,
        callbacks: Sequence[Callback],
        stop: signals.Stop,
    ) -> None:
        self._agent, self._folder, self._schedule, self._config = agent, folder, schedule, config
        self._callbacks, self._stop = callbacks, stop
        self._plays = agent if isinstance(agent, Plays) else None
        self._plans = agent if isinstance(agent, Plans) else None
        rules = config if isinstance(config, AgentConfig) else AgentConfig()
        self._budget, self._eval_period = rules.max_env_steps, rules.eval_every_env_steps
        self._eval_starts = rules.eval_starts
        self._is_evaluation_due = bool(
            self._eval_period or (schedule.eval_at_start and schedule.eval_every)
        )
        self._was_evaluated = False  # Since the last advance.
        self._is_called_off = self._has_unsaved_work = False
        self.saved_progress = ""

    def train(self) -> bool:
        """Returns whether the run has reached its end."""
        folder, saved = self._folder, self._folder.load()
        kept = read_log(folder.path, saved["seconds"] if saved else 0.0)
        self._origin = time.monotonic() - (saved["seconds"] if saved else 0.0)
        if saved:
            self._restore(saved, kept.rows)
            if self._is_finished and folder.needs_nothing_more:
                console.say(
                    f"The run is already at step {self._agent.steps:,}; it has nothing to do."
                )
                if (
                    isinstance(self._agent, SavesWeights)
                    and not (folder.path / WEIGHTS_FILE).exists()
                ):
                    folder.write(WEIGHTS_FILE, self._agent.save_weights)
                return True
            console.say(f"Resuming at step {self._agent.steps:,}.")
            if kept.size < saved["metrics_bytes"]:
                console.warn("metrics.jsonl is shorter than at the checkpoint; rows are missing")
        folder.write_config(finished=False)
        self._log = MetricsLog(folder, kept, self._config.use_tensorboard)
        with contextlib.closing(self._log):
            self._save(checkpoint=not saved)
            self._progress = self._show_progress()
            try:
                return self._loop()
            except RunError as error:
                raise type(error)(
                    f"at step {self._agent.steps}: {error}; "
                    f"the checkpoint of step {self._saved_step} is kept"
                ) from error
            finally:
                self._progress.close()

    def _restore(self, saved: State, rows: Sequence[Row]) -> None:
        if "evaluation" not in saved:  # The checkpoint is of 0.2.1, which counted no real steps.
            saved["agent"].setdefault("env_steps", sum(r.get("episode_length", 0) for r in rows))
        with signals.patience("grace"):  # The episode under way is played again, which takes time.
            self._agent.set_state(saved["agent"])
        self._is_evaluation_due, self._was_evaluated = saved.get(
            "evaluation",
            (self._is_evaluation_due and not rows, any("eval_return" in r for r in rows[-1:])),
        )

    def _loop(self) -> bool:
        try:
            with signals.patience("grace"):
                self._evaluate_if_due()
                while not (self._is_finished or self._is_stopping):
                    self._advance()
        except signals.Abandoned as abandoned:
            if not abandoned.is_intact:
                raise  # The last checkpoint stands, and what came after it will be played again.
        if self._has_unsaved_work:
            self._save()
        if not self._is_finished or self._is_evaluation_due:
            return False
        # After the checkpoint, so that a continued run drops this row.
        if (self._eval_period or self._schedule.evaluates) and not self._was_evaluated:
            self._evaluate()
        self._folder.write_config(finished=True)
        return True

    @property
    def _is_finished(self) -> bool:
        return self._agent.finished or (self._budget is not None and self._played >= self._budget)

    @property
    def _is_stopping(self) -> bool:
        return self._is_called_off or self._stop.signal_number is not None

    @property
    def _counted(self) -> int:
        return getattr(self._agent, self._schedule.counted)

    @property
    def _played(self) -> int:
        return self._plays.env_steps if self._plays else 0

    @property
    def _done(self) -> int:
        return self._counted if self._budget is None else self._played

    def _advance(self) -> None:
        schedule, began, before = self._schedule, time.monotonic(), self._counted
        if self._eval_period:
            row = self._advance_past_shared_evaluations(self._eval_period)
        else:
            row = self._agent.advance()
            self._is_evaluation_due = schedule.is_evaluation_due(before, self._counted)
        self._has_unsaved_work, self._was_evaluated = True, False
        self._record(row)
        now = time.monotonic()
        self._evaluate_if_due()
        unsaved = now - self._saved_at
        is_cheap = self._saving_seconds <= _MOST_SAVING_SHARE * unsaved
        was_slow = now - began >= SLOW_ADVANCE_SECONDS
        is_time = unsaved >= SAVE_EVERY_SECONDS or (was_slow and is_cheap)
        if is_time or crossed(schedule.save_every, before, self._counted):
            self._save()

    def _advance_past_shared_evaluations(self, period: int) -> Row:
        """An evaluation that falls within an advance is of the agent as it was before it."""
        assert self._plays is not None
        before, step = self._played, self._agent.steps
        earlier = self._plays.player() if self._schedule.plays_whole_episodes else None
        row = self._agent.advance()
        if earlier is not None:
            for point in range(before - before % period + period, self._played, period):
                self._record(self._evaluate_shared(earlier) | {"step": step, "env_steps": point})
            before = max(before, self._played - 1)
        self._is_evaluation_due = crossed(period, before, self._played)
        return row

    def _evaluate_if_due(self) -> None:
        if self._is_evaluation_due and (self._is_finished or not self._is_called_off):
            self._evaluate()
            self._is_evaluation_due, self._has_unsaved_work = False, True

    def _evaluate(self) -> None:
        agent = self._agent
        with signals.interruptible():
            if self._eval_period and self._plays:
                row = self._evaluate_shared(self._plays.player())
            else:
                row = agent.evaluate() if isinstance(agent, Evaluates) else {}
        self._record(row)
        self._was_evaluated = True

    def _evaluate_shared(self, player: Player) -> Row:
        return evaluate_on_shared_starts(player, self._config.seed, self._eval_starts)

    def _record(self, row: Row) -> None:
        if row:
            require_finite(row)
            counts = {"step": self._agent.steps, "seconds": self._seconds()}
            if self._plays:
                counts["env_steps"] = self._plays.env_steps
            if self._plans:
                counts["simulator_calls"] = self._plans.simulator_calls
            self._log.write(row := counts | row)
            self._was_evaluated = "eval_return" in row
            for callback in self._callbacks:
                give_back()
                self._is_called_off |= bool(callback(dict(row)))
        self._progress.update(self._done, row)

    def _save(self, checkpoint: bool = True) -> None:
        agent, began = self._agent, time.monotonic()
        self._stop.allow(seconds=1.0)
        with signals.patience("grace"):  # It waits for the workers.
            state = agent.get_state() if checkpoint else None
        with signals.patience("wait"):
            if state is not None:
                self._folder.save(
                    {
                        "agent": state,
                        "evaluation": (self._is_evaluation_due, self._was_evaluated),
                        "metrics_bytes": self._log.sync(),
                        "seconds": self._seconds(),
                    }
                )
            if isinstance(agent, SavesWeights):
                self._folder.write(WEIGHTS_FILE, agent.save_weights)
            self._folder.write_config(finished=False, saved_step=agent.steps)
            self._saved_at, self._saved_step = time.monotonic(), agent.steps
            self._saving_seconds, self._has_unsaved_work = self._saved_at - began, False
            self.saved_progress = f" at {self._done:,} {self._unit}"

    @property
    def _unit(self) -> str:
        return self._schedule.unit if self._budget is None else "real steps"

    def _show_progress(self) -> console.Progress:
        shown = self._agent if isinstance(self._agent, ShowsScore) else None
        total = self._budget or self._schedule.length or 0
        return console.Progress(
            self._done, total, self._unit, lambda: shown.running_score if shown else None
        )

    def _seconds(self) -> float:
        return round(time.monotonic() - self._origin, 6)
