"""An episode of the frontier planner: it follows the plan, and teaches the network as it goes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from common.run.metrics import Row
from hiw.best_route import Route
from hiw.config import Config
from hiw.episode import Episode, Start, Streams
from hiw.planning.frontier import Frontier, ending_rank
from hiw.planning.route_refiner import RouteRefiner
from hiw.planning.tree import Node
from hiw.world import World

LESSON_STEPS = 50
LONGEST_ROUTE = 0.3  # As a share of the largest tree.


class FrontierEpisode(Episode):
    """The plan tells the return of a step as it is taken, so learning need not wait for the end."""

    search: Frontier
    _taught = 0  # How many steps the lessons so far have held.

    @property
    def beam(self) -> Sequence[Node]:
        return self.search.beam or [self.tree.root]

    def lesson(self) -> dict[str, Any] | None:
        """The steps since the last lesson, once the plan shows a reward that they lead to."""
        if len(self.moves) < self._taught + LESSON_STEPS:
            return None
        plan = self.search.planned()
        if not any(node.reward for node in plan):
            return None
        future = plan[-1].value
        for node in reversed(plan):
            future = node.reward + self._config.discount_factor * future
        return self._teach(future)

    def experience(self) -> dict[str, Any]:
        """The rest. Steps that led to no reward are no example, so their target is uniform.

        Only a few of those are taught: a flood of new pictures would upset the normalisation, and
        so the network's advice, just as the next episode begins.
        """
        rest = self._teach(0.0)
        is_idle = rest["returns"] == 0
        rest["targets"][is_idle] = 1 / self._world.num_actions
        surplus = max(is_idle.sum() - LESSON_STEPS, 0)
        whole = super().experience()
        if isinstance(self.search, RouteRefiner) and self.search.recalled_score is not None:
            whole["stats"]["recalled_return"] = self.search.recalled_score
        if self._config.refines_routes and self._is_worth_repeating:
            rank = ending_rank(self.score, self.tree.root)
            whole["route"] = Route(rank, whole["frames"], whole["targets"], whole["returns"])
        return whole | {k: v[: len(v) - surplus] for k, v in rest.items()}

    @property
    def _is_worth_repeating(self) -> bool:
        """The search must also have room beside the route, in a tree that it keeps."""
        config = self._config
        fits = config.cache_subtree and len(self.moves) <= self.tree.max_size * LONGEST_ROUTE
        return fits and self._was_foreseen and any(reward for reward, _ in self._rewards)

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"taught": self._taught}

    def set_state(self, state: Mapping[str, Any]) -> bool:
        self._taught = state["taught"]
        return super().set_state(state)

    def _teach(self, future: float) -> dict[str, Any]:
        """The steps since the last lesson, given the return that follows them."""
        first, self._taught = self._taught, len(self.moves)
        stacked = len(self.tree.root.state.frames) - 1
        return {
            "frames": np.stack(self._frames[max(first - stacked, 0) :]),
            "targets": np.array([move.target for move in self.moves[first:]], np.float32),
            "returns": np.array(self._returns(first, future)),
        }

    def _make_search(self) -> Frontier:
        budget, rng = self._config.interactions_budget, self._streams.low_level
        parts = self.tree, self._world.num_actions, budget, rng, self._world.advise
        if self.start.least_score is None:
            return Frontier(*parts)
        return RouteRefiner(*parts, self.start.least_score, len(self.tree.root.state.frames))

    def _decide(self) -> tuple[int, np.ndarray]:
        action = self.search.planned()[0].action
        return action, np.eye(1, self._world.num_actions, action)[0]

    def _note_plan(self) -> Row:
        return super()._note_plan() | {"lead": self.search.lead}


def begin_episode(config: Config, world: World, streams: Streams, start: Start) -> Episode:
    return (FrontierEpisode if config.plans_ahead else Episode)(config, world, streams, start)
