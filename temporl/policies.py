"""Plays with skips, and does not learn."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from common.envs.playthrough import Playthrough

if TYPE_CHECKING:  # It imports TensorFlow, which the tabular agents do without.
    from temporl.learner import Decider


class SkippingPolicy:
    """A `common.play.Policy` that gets each action and its skip length from `decide`."""

    def __init__(
        self, decide: Callable[[Playthrough, np.random.Generator], tuple[Any, int]]
    ) -> None:
        self._decide = decide
        self.decisions = self._steps_left = 0
        self._action: Any = None

    @classmethod
    def of(cls, decider: Decider) -> SkippingPolicy:
        def decide(play: Playthrough, rng: np.random.Generator) -> tuple[Any, int]:
            decision = decider.decide(play.frames, rng, None, play.mask)
            return decision.action, decision.length

        return cls(decide)

    def __call__(self, play: Playthrough, rng: np.random.Generator) -> Any:
        if play.at_start or not self._steps_left or not play.allows(self._action):
            self._action, self._steps_left = self._decide(play, rng)
            self.decisions += 1
        self._steps_left -= 1
        return self._action
