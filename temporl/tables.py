"""Tabular Q-learning with a skip-Q, an episode at a time. With J = 1 it is plain Q-learning.

On the grids an episode runs compiled. On any other game the same function runs as Python.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from common.envs.playthrough import legal_actions
from common.machine.compiled import compiled
from temporl import grids
from temporl.skips import sub_skip_returns


class Tables(NamedTuple):
    q: np.ndarray  # [S, A]
    skip: np.ndarray  # [S, A, J]; entry j - 1 is K(s, j | a).
    gamma: float
    alpha: float


def _move(
    game: Any, state: int, action: int, steps: int, rng: Any
) -> tuple[int, float, bool, bool]:
    """A step of a `common.envs.game.Game`, whose frames are one-hot."""
    frame, reward, terminated, truncated, _ = game.step(action)
    return int(frame.argmax()), reward, terminated, truncated


@overload(_move)
def _move_on_a_grid(game, state, action, steps, rng):  # type: ignore[no-untyped-def]
    return lambda game, state, action, steps, rng: grids.step(game, state, action, steps, rng)


def _mask(game: Any, is_over: bool) -> np.ndarray | None:
    return legal_actions(game, game.last_info, is_over)


@overload(_mask)
def _no_mask_on_a_grid(game, is_over):  # type: ignore[no-untyped-def]
    return lambda game, is_over: None


@compiled
def play_episode(
    tables: Tables,
    game: Any,
    path: np.ndarray,
    epsilon: float,
    learn: bool,
    rng: np.random.Generator,
) -> tuple[float, int, int, bool]:
    """Plays from the state path[0] until the episode ends or `path` is full.

    Returns the return, the steps, the decisions, and whether the episode ended.
    """
    rewards, steps, decisions, over = np.empty(len(path)), 0, 0, False
    mask = _mask(game, over)
    while not over and steps + 1 < len(path):
        state, first = path[steps], steps
        action, length = decide(tables, state, epsilon, learn, rng, mask)
        decisions += 1
        while steps < min(first + length, len(path) - 1) and not over and _allows(mask, action):
            moved = _move(game, path[steps], action, steps + 1, rng)
            path[steps + 1], rewards[steps], terminated, truncated = moved
            steps, over = steps + 1, terminated or truncated
            mask = _mask(game, over)
            if learn:
                visited = path[first : steps + 1]
                update(tables, visited, action, rewards[first:steps], terminated, mask)
    return rewards[:steps].sum(), steps, decisions, over


@compiled
def decide(
    tables: Tables,
    state: int,
    epsilon: float,
    learn: bool,
    rng: np.random.Generator,
    mask: np.ndarray | None = None,
) -> tuple[int, int]:
    """An action and its skip length. In evaluation, the longest of the best skips is chosen."""
    if mask is None:
        action = _choose(tables.q[state], epsilon, rng)
    else:
        action = np.flatnonzero(mask)[_choose(tables.q[state][mask], epsilon, rng)]
    values = tables.skip[state, action]
    length = 1 + _choose(values, epsilon, rng) if learn else len(values) - values[::-1].argmax()
    return action, length


@compiled
def update(
    tables: Tables,
    states: np.ndarray,
    action: int,
    rewards: np.ndarray,
    terminated: bool,
    mask: np.ndarray | None = None,
) -> None:
    """Updates Q from a skip's newest step, and the skip-Q from each sub-skip that ends with it.

    Q moves towards r + gamma V(s'), and K towards the target in `temporl.skips`; V is max Q.

    Args:
      states: [j + 1] the states that the skip has visited so far.
      rewards: [j] the rewards between those states.
      mask: [A] the actions that are legal in the last state.
    """
    q, skip, gamma, alpha = tables
    value = 0.0 if terminated else _best(q[states[-1]], mask)
    q[states[-2], action] += alpha * (rewards[-1] + gamma * value - q[states[-2], action])
    value = 0.0 if terminated else _best(q[states[-1]], mask)
    for i, total in enumerate(sub_skip_returns(rewards, gamma)):
        length = len(rewards) - i
        target = total + gamma**length * value
        # Any longer skip would have met the same ending, so it has the same target.
        for j in range(
            length - 1, skip.shape[2] if terminated or not _allows(mask, action) else length
        ):
            skip[states[i], action, j] += alpha * (target - skip[states[i], action, j])


@compiled
def _allows(mask: np.ndarray | None, action: int) -> bool:
    if mask is None:
        return True
    return mask[action]


@compiled
def _best(values: np.ndarray, mask: np.ndarray | None) -> float:
    if mask is None:
        return values.max()
    return values[mask].max()


@compiled
def _choose(values: np.ndarray, epsilon: float, rng: np.random.Generator) -> int:
    """Epsilon-greedy, with ties broken at random."""
    if len(values) == 1:
        return 0
    if rng.random() < epsilon:
        return int(rng.random() * len(values))
    best = np.flatnonzero(values == values.max())
    return best[int(rng.random() * len(best))]
