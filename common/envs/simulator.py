"""A planner's private copy of a game, which can go back to any state that it has seen.

A snapshot holds everything that affects the future, the step count included, but no random
stream: a simulator draws its own noise, so a planner never sees the real game's.
"""

import copy
import random
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import gymnasium as gym
import numpy as np

from common.envs.game import Game, Outcome
from common.envs.snapshots import Snapshots, draws_no_noise, find_snapshots
from common.errors import RunError, UsageError, describe
from common.randomness import stream

_CHECK_STEPS = 24
_GENERATOR_TYPES = (np.random.Generator, np.random.RandomState, random.Random)


class Snapshot(NamedTuple):
    state: Any
    elapsed: int


class Simulator(Protocol):
    game: Game  # May be stepped at will after a `restore`.

    def capture(self, real: Game) -> Snapshot:
        """The present state of the real game."""

    def restore(self, start: Snapshot) -> None:
        """Puts `game` into that state. Its random numbers go on from where they were."""

    def snapshot(self) -> Snapshot:
        """The present state of `game`."""

    def seed(self, start: Snapshot, noise: Sequence[int]) -> None:
        """Fixes the random numbers of all that follows from `start`."""

    def step(self, start: Snapshot, action: int, noise: Sequence[int]) -> tuple[Outcome, Snapshot]:
        """Plays `action` in `start`. Equal arguments, `noise` being a seed, give equal results."""

    def seed_real(self, real: Game, noise: Sequence[int]) -> None:
        """Makes `real` draw the random numbers that `step` would with this `noise`."""


def make_simulator(game: Game) -> Simulator:
    """A simulator that takes `game` over. It copies the game only if there is no quicker way."""
    return _NativeSimulator(game) if find_snapshots(game.env) else _CopyingSimulator(game)


class _NativeSimulator:
    def __init__(self, game: Game) -> None:
        game.reset(seed=0)  # A game may make what `restore` writes to only in `reset`.
        self.game = game
        self._save, self._restore = _snapshots_of(game)
        self._needs_noise = not draws_no_noise(game.env)
        self._current: Snapshot | None = None

    def capture(self, real: Game) -> Snapshot:
        return Snapshot(_snapshots_of(real).save(), real.elapsed)

    def restore(self, start: Snapshot) -> None:
        state, self.game.elapsed = start
        self._restore(state)
        self._current = None

    def snapshot(self) -> Snapshot:
        return Snapshot(self._save(), self.game.elapsed)

    def seed(self, start: Snapshot, noise: Sequence[int]) -> None:
        if self._needs_noise:
            self.seed_real(self.game, noise)

    def step(self, start: Snapshot, action: int, noise: Sequence[int]) -> tuple[Outcome, Snapshot]:
        if start is not self._current:  # A rollout goes on from where it stands.
            self.restore(start)
        self.seed(start, noise)
        outcome = self.game.step(action)
        self._current = self.snapshot()
        return outcome, self._current

    def seed_real(self, real: Game, noise: Sequence[int]) -> None:
        _reseed([real.env.np_random], noise)


def _snapshots_of(game: Game) -> Snapshots:
    snapshots = find_snapshots(game.env)
    assert snapshots is not None
    return snapshots


class _Copy(NamedTuple):
    env: gym.Env
    generators: list[Any]  # Shared by all copies that descend from one capture.

    def again(self) -> "_Copy":
        env = self.env
        constants = [env.unwrapped.spec, env.observation_space, env.action_space]  # Slow to copy.
        shared = {id(part): part for part in self.generators + constants}
        return _Copy(copy.deepcopy(env, shared), self.generators)


class _CopyingSimulator:
    def __init__(self, game: Game) -> None:
        self.game = game

    def capture(self, real: Game) -> Snapshot:
        env, generators = _copy_with_generators(real.env)
        return Snapshot(_Copy(env, [copied for _, copied in generators]), real.elapsed)

    def restore(self, start: Snapshot) -> None:
        self._live: _Copy = start.state.again()
        self.game.env, self.game.elapsed = self._live.env, start.elapsed

    def snapshot(self) -> Snapshot:
        return Snapshot(self._live.again(), self.game.elapsed)

    def seed(self, start: Snapshot, noise: Sequence[int]) -> None:
        _reseed(start.state.generators, noise)

    def step(self, start: Snapshot, action: int, noise: Sequence[int]) -> tuple[Outcome, Snapshot]:
        self.restore(start)
        self.seed(start, noise)
        return self.game.step(action), Snapshot(self._live, self.game.elapsed)

    def seed_real(self, real: Game, noise: Sequence[int]) -> None:
        _reseed([original for original, _ in _copy_with_generators(real.env)[1]], noise)


def _copy_with_generators(env: gym.Env) -> tuple[gym.Env, list[tuple[Any, Any]]]:
    """A deep copy, and (original, copy) of each generator, wherever the game keeps them."""
    _ = env.np_random  # Made on first use.
    memo: dict[int, Any] = {}
    copied = copy.deepcopy(env, memo)
    originals = memo[id(memo)]  # Where deepcopy lists all that it has copied.
    return copied, [(x, memo[id(x)]) for x in originals if isinstance(x, _GENERATOR_TYPES)]


def _reseed(generators: Sequence[Any], noise: Sequence[int]) -> None:
    for index, generator in enumerate(generators):
        seed = [*noise, index]
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = type(generator.bit_generator)(seed).state
        elif isinstance(generator, np.random.RandomState):
            generator.seed(seed)
        else:
            generator.seed(str(seed))


def check_simulator(make: Callable[[], Game]) -> None:
    """Refuses a game whose snapshots do not bring its states back."""
    real, simulated = make(), make()
    try:
        fault = _find_fault(real, make_simulator(simulated))
    except RunError:
        raise
    except Exception as error:
        fault = describe(error)
    finally:
        real.close()
    if fault:
        raise UsageError(
            f"{real.name} cannot be restored for planning ({fault}); give it snapshot() and "
            "restore(state) methods, and draw its random numbers from self.np_random"
        )


def _find_fault(real: Game, simulator: Simulator) -> str | None:
    """Plays a few random moves, then simulates each of them again, out of order."""
    rng = stream(0, "simulator check")
    real.reset(seed=0)
    moves = []
    for _ in range(_CHECK_STEPS):
        start, action = simulator.capture(real), int(rng.integers(real.num_actions))
        first, _ = simulator.step(start, action, noise=[0])
        simulator.seed_real(real, [0])
        outcome = real.step(action)
        if not first.matches(outcome):
            return "a restored state plays differently from the real one"
        moves.append((start, action, first))
        if outcome.terminated or outcome.truncated:
            real.reset(seed=len(moves))
    for start, action, first in reversed(moves):
        if not first.matches(simulator.step(start, action, noise=[0])[0]):
            return "one action in one restored state gave two results"
    return None
