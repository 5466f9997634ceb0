"""Plays evaluation episodes, in this process or in workers. Each is seeded by its number."""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

from alphazero import environment
from alphazero.config import Config
from alphazero.drawing import Sketch
from alphazero.planning.ensemble import Extended, Order, Sampler, extend
from alphazero.policies import SearchPolicy
from common.evaluation.opponents import opponent_of
from common.inference.layout import Layout, Weights
from common.play import Episode, Player
from common.randomness import stream
from common.workers.start import start_pool
from common.workers.task_queue import TaskQueue

_TASKS_PER_WORKER = 2


class Played(NamedTuple):
    episode: Episode | None  # None if it was cut short.
    calls: int
    first_tree: Sketch


class Tester:
    def __init__(
        self, config: Config, layout: Layout | None, worker: int = 0, sampler: Sampler | None = None
    ) -> None:
        self._seed, self._policy = config.seed, SearchPolicy(config, layout, sampler)
        network = self._policy.network
        searches = config.eval_search or config.eval_every_env_steps
        policy = self._policy if network is None or searches else network.act
        opponent = opponent_of(config, lambda: environment.make(config))
        self.player = Player(environment.make(config), policy, opponent=opponent)

    def load(self, weights: Weights) -> None:
        if self._policy.network is not None:
            self._policy.network.load(weights)

    def play(self, weights: Weights, number: int, most_steps: int | None = None) -> Played:
        self.load(weights)
        world = self._policy.planner.world
        rng = stream(self._seed, "evaluation", number)
        before, moves = world.calls, self.player.moves(rng, number=number)
        episode = next(filter(None, itertools.islice(moves, most_steps)), None)
        return Played(episode, world.calls - before, self._policy.first_tree)

    def extend(self, orders: Sequence[Order], gamma: float) -> list[Extended]:
        return extend(self._policy.planner.world, orders, gamma)


class Evaluation:
    """Gives the episodes in order. Workers play ahead, or extend the ensemble's particles."""

    def __init__(self, config: Config, layout: Layout | None, weights: Weights) -> None:
        self._count, self._tasks = config.workers, None
        if config.workers > 1 and config.eval_freq:
            factory = functools.partial(Tester, config, layout)
            pool = start_pool(factory, self._count, weights, _TASKS_PER_WORKER, config.ray_address)
            self._tasks = TaskQueue(pool, self._count)
        self._samples = config.use_sampler and self._tasks is not None
        self.tester = Tester(config, layout, sampler=self._sample if self._samples else None)

    def play(
        self, weights: Weights, number: int, end: int, most_steps: int | None = None
    ) -> Played:
        """Episode `number`, of those up to `end` that are to be played with these weights."""
        tasks = self._tasks
        if tasks is None or self._samples:
            return self.tester.play(weights, number, most_steps)
        for ahead in range(number + len(tasks), min(end, number + _TASKS_PER_WORKER * self._count)):
            tasks.submit("play", weights, ahead)
        played = tasks.take()
        is_too_long = most_steps is not None and len(played.episode.actions) > most_steps
        return self.tester.play(weights, number, most_steps) if is_too_long else played

    def _sample(self, orders: Sequence[Order], gamma: float) -> list[Extended]:
        """Extends particles in the workers, each of which gets a nearly equal slice."""
        assert self._tasks is not None
        shares = min(self._count, len(orders))
        for start, end in itertools.pairwise(len(orders) * i // shares for i in range(shares + 1)):
            self._tasks.submit("extend", None, orders[start:end], gamma)
        return [result for _ in range(shares) for result in self._tasks.take()]

    def close(self) -> None:
        if self._tasks is not None:
            self._tasks.close()
