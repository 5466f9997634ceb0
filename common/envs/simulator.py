"""A planner's private copy of a game, which can go back to any state that it has seen.

A snapshot holds everything that affects the future, the step count included, but no random
stream: a simulator draws its own noise, so a planner never sees the real game's.
"""

import contextlib
import copy
import random
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import gymnasium as gym
import numpy as np

from common.envs.check import CHECK_STEPS
from common.envs.game import Game, Outcome
from common.envs.global_generators import given_back
from common.envs.snapshots import Snapshots, draws_no_noise, find_snapshots
from common.errors import GameError, UsageError, describe
from common.randomness import draw_legal, stream
from common.run import console

_SLOW_COPY_SECONDS, _SLOW_COPY_RATIO = 1e-3, 10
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
        real.seed_globals(noise)


def _snapshots_of(game: Game) -> Snapshots:
    snapshots = find_snapshots(game.env)
    assert snapshots is not None
    return snapshots


class _Copy(NamedTuple):
    env: gym.Env
    generators: list[Any]  # Shared by all copies that descend from one capture.

    def again(self) -> _Copy:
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
        self.game.seed_globals(noise)

    def step(self, start: Snapshot, action: int, noise: Sequence[int]) -> tuple[Outcome, Snapshot]:
        self.restore(start)
        self.seed(start, noise)
        return self.game.step(action), Snapshot(self._live, self.game.elapsed)

    def seed_real(self, real: Game, noise: Sequence[int]) -> None:
        _reseed([original for original, _ in _copy_with_generators(real.env)[1]], noise)
        real.seed_globals(noise)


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
    with given_back():
        real = make()
        try:
            _check(real, make_simulator(make()))
        except _Unrestorable as fault:
            if isinstance(real.env.unwrapped, gym.utils.EzPickle) and not find_snapshots(real.env):
                fault.args = ("a copy of it is a new game, since its state cannot be copied",)
            raise UsageError(
                f"{real.name} cannot be restored for planning ({fault}); give it snapshot() and "
                "restore(state) methods, or use muzero, which plans in a learnt model"
            ) from None
        finally:
            real.close()


class _Unrestorable(Exception):
    pass


def _check(real: Game, simulator: Simulator) -> None:
    """Plays a few random moves, and simulates each twice: at once, and later out of order."""
    rng, outcome, moves, timings = stream(0, "simulator check"), real.reset(seed=0), [], []
    for _ in range(CHECK_STEPS):
        action = draw_legal(outcome.mask, real.num_actions, rng)
        with _failing_as_unrestorable():
            start = simulator.capture(real)
            simulator.seed_real(real, [0])
        began = time.perf_counter()
        outcome = real.step(action)  # An error here is the game's own, and no snapshot's.
        stepped = time.perf_counter()
        with _failing_as_unrestorable():
            if not outcome.matches(simulator.step(start, action, noise=[0])[0]):
                raise _Unrestorable("a restored state plays differently from the real one")
        timings.append((stepped - began, time.perf_counter() - stepped))
        moves.append((start, action, outcome))
        if outcome.terminated or outcome.truncated:
            outcome = real.reset(seed=len(moves))
    with _failing_as_unrestorable():
        for start, action, outcome in reversed(moves):
            if not outcome.matches(simulator.step(start, action, noise=[0])[0]):
                raise _Unrestorable("one action in one restored state gave two results")
    step, copied = np.min(timings, axis=0)
    is_slow = copied > max(_SLOW_COPY_SECONDS, _SLOW_COPY_RATIO * step)
    if is_slow and isinstance(simulator, _CopyingSimulator):
        console.warn(
            f"copying {real.name} takes {copied * 1e3:.1f} ms and a step only {step * 1e3:.2g} ms; "
            "with snapshot() and restore(state) methods, planning would be far quicker"
        )


@contextlib.contextmanager
def _failing_as_unrestorable() -> Iterator[None]:
    try:
        yield
    except _Unrestorable:
        raise
    except Exception as error:
        cause = error.__cause__ if isinstance(error, GameError) and error.__cause__ else error
        raise _Unrestorable(f"copying or restoring it led to {describe(cause)}") from error
