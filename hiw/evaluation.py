"""The two ways to play with a trained network. Both are `common.play.Policy`s."""

import numpy as np

from common.envs.game import Game
from common.envs.playthrough import Playthrough
from common.inference.evaluator import Evaluator
from common.inference.layout import Layout, Weights
from common.learning.distributions import softmax
from common.randomness import draw_weighted
from hiw.config import Config
from hiw.episode import Episode, Start, Streams
from hiw.frontier_episode import begin_episode
from hiw.world import World


class NetworkPolicy:
    """The learnt policy alone."""

    def __init__(self, config: Config, game: Game, layout: Layout, weights: Weights) -> None:
        self._temperature = config.eval_temp
        self._network = Evaluator(layout, game.spec.history)
        self._network.load(weights)

    def __call__(self, play: Playthrough, rng: np.random.Generator) -> int:
        logits = self._network(play.frames)["policy"]
        if play.mask is not None:
            logits = np.where(play.mask, logits, -np.inf)
        policy = softmax(logits, self._temperature)
        return draw_weighted(policy.tolist(), rng)


class PlanningPolicy:
    """Plans as in training, in a game of its own that it keeps in step with the one played."""

    def __init__(
        self, config: Config, layout: Layout, weights: Weights, least_score: float | None
    ) -> None:
        self._config, self._world, self._least_score = config, World(config, layout), least_score
        self._world.network.load(weights)
        self._was_rewarded = False

    def __call__(self, play: Playthrough, rng: np.random.Generator) -> int:
        config = self._config
        if play.at_start or self._episode.over:
            is_flat = config.flat_after_reward and self._was_rewarded
            start = Start(play.seed, False, config.hierarchical and not is_flat, self._least_score)
            self._episode: Episode = begin_episode(config, self._world, Streams(*[rng] * 4), start)
        self._episode.plan()
        self._episode.act()
        self._was_rewarded = self._episode.was_rewarded
        return self._episode.moves[-1].action
