"""Choosing an action from what is believed of each one's return."""

from typing import TYPE_CHECKING

import numpy as np

from alphazero.baselines.returns.config import Config
from common.envs.playthrough import Playthrough
from common.learning.distributions import among_legal
from common.randomness import draw_legal

if TYPE_CHECKING:
    from alphazero.baselines.returns.model import Belief, Model

KAPPA = 1.7, 2.3


def choose(
    config: Config,
    belief: Belief,
    rng: np.random.Generator,
    on_mean: bool,
    mask: np.ndarray | None = None,
) -> np.ndarray:
    """[B] the actions with the highest score that the [B, A] mask allows. Ties break at random.

    The score is the mean return for epsilon-greedy or `on_mean`, the mean plus kappa standard
    deviations for UCB, and the largest of a few drawn returns for Thompson sampling.
    """
    if on_mean or config.policy == "egreedy":
        scores = belief.mean
    elif config.policy == "ucb":
        scores = belief.mean + rng.uniform(*KAPPA, belief.mean.shape) * belief.deviation
    else:
        scores = belief.draws[: config.n_thompson_sample].max(axis=0)
    scores = among_legal(scores, mask)
    is_best = scores == scores.max(axis=1, keepdims=True)
    return (is_best + rng.random(scores.shape)).argmax(axis=1)


class ExploringPolicy:
    """A `common.play.Policy`. Without an `epsilon`, it follows the settings for evaluation."""

    def __init__(
        self, config: Config, model: Model, theta: np.ndarray, epsilon: float | None = None
    ) -> None:
        self._config, self._model, self._theta = config, model, theta
        self._epsilon = epsilon if epsilon and config.policy == "egreedy" else 0.0
        self._on_mean = epsilon is None and config.eval_on_mean_output
        self._noisy = epsilon is not None or not config.eval_on_mean_params
        self._weight_seed: np.ndarray | None = None

    def __call__(self, play: Playthrough, rng: np.random.Generator) -> int:
        if play.at_start and self._config.fix_seed_per_roll_out:
            self._weight_seed = rng.integers(2**30, size=2)
        if rng.random() < self._epsilon:
            return draw_legal(play.mask, play.game.num_actions, rng)
        state = np.concatenate(play.frames, axis=-1)[None]
        belief = self._model.predict(self._theta, state, rng, self._weight_seed, self._noisy)
        return int(choose(self._config, belief, rng, self._on_mean, play.mask)[0])
