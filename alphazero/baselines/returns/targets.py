"""The targets of an episode, or of replayed transitions."""

from typing import NamedTuple

import numpy as np

from alphazero.baselines.returns.config import Config
from alphazero.baselines.returns.model import Model
from alphazero.baselines.returns.policies import choose

ANEW = -1  # In place of a next action that is unknown, and must be chosen again.


class Steps(NamedTuple):
    states: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    next_states: np.ndarray
    terminated: np.ndarray
    next_actions: np.ndarray  # The one that was taken, in the next row; otherwise ANEW.
    slots: np.ndarray  # In the replay.
    next_masks: np.ndarray | None = None  # The actions that are legal in the next states.


def lambda_returns(steps: Steps, q: np.ndarray, gamma: float, lambda_: float) -> np.ndarray:
    """[T] the lambda-returns y_t = r_t + gamma ((1 - lambda) q_(t+1) + lambda y_(t+1)).

    Args:
      steps: T transitions. One that the next row does not continue gets r + gamma q.
      q: [T] the value of each transition's next state and action; 0 after a terminal one.
    """
    returns = steps.rewards + gamma * q
    for t in np.flatnonzero(steps.next_actions != ANEW)[::-1] if lambda_ else ():
        returns[t] += gamma * lambda_ * (returns[t + 1] - q[t])
    return returns


def make_targets(
    config: Config,
    model: Model,
    weights: tuple[np.ndarray, np.ndarray],
    steps: Steps,
    rng: np.random.Generator,
) -> tuple[list[np.ndarray], float]:
    """From one draw of the (online, target) weights: sets of targets, and the mean next value."""
    online, target = weights
    choosing = belief = model.predict(
        target if config.target_net else online, steps.next_states, rng
    )
    if config.double_dqn:
        choosing = model.predict(online, steps.next_states, rng)
    anew = choose(config, choosing, rng, config.off_policy_on_mean, steps.next_masks)
    is_anew = config.off_policy | (steps.next_actions == ANEW)
    chosen = np.arange(len(anew)), np.where(is_anew, anew, steps.next_actions)
    goes_on = ~steps.terminated
    if config.has_scalar_targets:
        draws = belief.draws[config.n_thompson_sample :][: None if config.loss == "sample" else 1]
        targets = [
            lambda_returns(steps, draw[chosen] * goes_on, config.gamma, config.lambda_)
            for draw in draws
        ]
    else:
        rewards, ended = steps.rewards[:, None], steps.terminated[:, None]
        targets = [model.output.back_up(belief.parameters[chosen], rewards, ended)]
    return targets, float(np.mean(belief.mean[chosen] * goes_on))
