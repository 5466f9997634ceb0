"""Games of two players, and their minimax values by brute force."""

import copy

import gymnasium as gym
import numpy as np


class Coins(gym.Env):
    """Take the coin at either end of a row, and score it. A coin of 1 gives another move.

    The observation is the same for both players, and there is neither a mask nor a snapshot.
    """

    def __init__(self, coins=(3, 1, 9, 2, 1, 4)):
        self.coins = tuple(coins)
        self.observation_space = gym.spaces.Box(0, 9, (len(coins),), np.float32)
        self.action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.row, self.player = np.array(self.coins, np.float32), 0
        return self.row.copy(), {"to_play": 0}

    def step(self, action):
        at = np.flatnonzero(self.row)[-int(action)]
        coin, self.row[at] = float(self.row[at]), 0
        self.player = self.player if coin == 1 else 1 - self.player
        is_over = not self.row.any()
        return self.row.copy(), coin, is_over, False, {} if is_over else {"to_play": self.player}


class Race(gym.Env):
    """Player 0 wins by playing 0, and player 1 by playing 1. Only `to_play` tells who moves."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.player = int(self.np_random.integers(2))
        return 0, {"to_play": self.player}

    def step(self, action):
        return 0, 1.0 if action == self.player else -1.0, True, False, {}


class Misnumbered(Race):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed)[0], {"to_play": -1}


class Late(Coins):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed)[0], {}


def upside_down():
    """Connect Four, which wrongly claims that gravity may point upwards."""
    env = gym.make("ConnectFour-v0").unwrapped
    env.symmetries = lambda observation, policy: [(observation[::-1], policy)]
    return env


def minimax(env, info):
    """The value of each legal action for the player to move."""
    values = {}
    for action in np.flatnonzero(info.get("action_mask", np.ones(env.action_space.n))).tolist():
        after = copy.copy(env) if hasattr(env, "snapshot") else copy.deepcopy(env)
        _, reward, is_over, _, later = after.step(action + env.action_space.start)
        future = 0 if is_over else max(minimax(after, later).values())
        values[action] = reward + (future if later.get("to_play") == info["to_play"] else -future)
    return values
