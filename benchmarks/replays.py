"""Times the replays alone, filled with made-up episodes: drawing batches, saving and loading."""

import dataclasses
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil

import doublegum.replay
import hiw.replay
import muzero.config
import muzero.replay
import temporl.replay
from benchmarks.references import calls_per_second
from benchmarks.training import timed
from common.envs.observations import ObservationSpec
from common.run import checkpoint

SECONDS, BATCH, EPISODE, ACTIONS, MAX_SKIP = 1.0, 32, 200, 4, 10
SCREENS = ObservationSpec((84, 84, 1), np.dtype(np.uint8), history=4)
VECTORS = ObservationSpec((4,), np.dtype(np.float32))


class Driven(NamedTuple):
    replay: Any
    add_episode: Callable[[], object]  # Of EPISODE records.
    draw: Callable[[np.random.Generator], object]


def _frames(spec: ObservationSpec) -> np.ndarray:
    return np.ones((EPISODE, *spec.frame_shape), spec.dtype)


def _hiw(records: int) -> Driven:
    replay = hiw.replay.Replay(records, SCREENS, ACTIONS)
    episode = _frames(SCREENS), np.ones((EPISODE, ACTIONS)), np.ones(EPISODE)
    return Driven(replay, lambda: replay.add_episode(*episode), lambda r: replay.sample(BATCH, r))


def _temporl(kind: temporl.replay.Records, records: int) -> Driven:
    """Every skip is a long one, for which DAR keeps the most frames."""
    replay = temporl.replay.Replay(kind, SCREENS, records, 0.99, MAX_SKIP)
    stack = tuple(_frames(SCREENS)[: SCREENS.history])

    def add_episode() -> None:
        replay.begin_episode(stack[-1])
        for step in range(EPISODE):
            steps = MAX_SKIP if kind == "whole_skips" else step % MAX_SKIP + 1
            decision = temporl.replay.Decision(0, [0], MAX_SKIP, [1.0] * steps)
            replay.record(decision, stack, terminated=False, last=steps == MAX_SKIP)

    return Driven(replay, add_episode, lambda rng: replay.transitions.sample(BATCH, rng))


def _muzero(records: int) -> Driven:
    replay = muzero.replay.Replay(muzero.config.Config(buffer_capacity=records), VECTORS, ACTIONS)
    ones, policies = np.ones(EPISODE), np.ones((EPISODE, ACTIONS))
    episode = muzero.replay.Trajectory(_frames(VECTORS), ones, ones, policies, ones, True)
    return Driven(replay, lambda: replay.add(episode), lambda r: replay.sample(BATCH, r, None))


def _doublegum(records: int) -> Driven:
    replay, frames = doublegum.replay.Replay(VECTORS, records, 1, 0.99, 1), _frames(VECTORS)

    def add_episode() -> None:
        replay.begin_episode(frames[0])
        for step, frame in enumerate(frames, start=1):
            replay.record([0], 1.0, frame, terminated=False, last=step == EPISODE)

    return Driven(replay, add_episode, lambda rng: replay.transitions.sample(BATCH, rng))


_DRIVERS: dict[str, Callable[[int], Driven]] = {
    "hiw": _hiw,
    "tdqn": lambda records: _temporl("sub_skips", records),
    "dar": lambda records: _temporl("whole_skips", records),
    "muzero": _muzero,
    "doublegum": _doublegum,
}


@dataclasses.dataclass(frozen=True)
class Replaying:
    """The rate is of records drawn. "Start" is the filling, and the memory the replay's own."""

    agent: str
    records: int
    program = "replay"

    @property
    def flags(self) -> str:
        return f"agent={self.agent} records={self.records}"

    def measure(self, swap: bool) -> dict[str, Any]:
        make, rng, process = _DRIVERS[self.agent], np.random.default_rng(0), psutil.Process()
        trial = make(EPISODE)  # Compiles.
        trial.add_episode()
        trial.draw(rng)
        before, (replay, add_episode, draw) = process.memory_info().rss, make(self.records)
        row = {"start": timed(lambda: [add_episode() for _ in range(self.records // EPISODE)])}
        row["memory"] = (process.memory_info().rss - before) / 1e9
        row["rate"] = BATCH * calls_per_second(lambda: draw(rng), SECONDS)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "replay.h5")
            row["save"] = timed(lambda: checkpoint.write(path, replay.get_state()))
            row["resume"] = timed(lambda: replay.set_state(checkpoint.read(path)))
        return row | {"way": "API"}
