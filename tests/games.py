"""Small games with known answers, and awkward ones. `--env=tests.games:Name-v0` finds them."""

import os
import random

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Line(gym.Env):
    """Walk right four times for a reward of 1. Rewrites and returns one float64 array."""

    def __init__(self, nan_at=None, raise_at=None, fault_switch=None, reward=1.0):
        self.action_space = spaces.Discrete(3, start=-1)
        self.observation_space = spaces.Box(-8, 4, (1,), np.float64)
        self._position = np.zeros(1)
        self._faults, self._switch, self._reward = (nan_at, raise_at), fault_switch, reward

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._position[:] = self._moves = 0
        return self._position, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self._position[:] = np.clip(self._position + action, -8, 4)
        self._moves += 1
        won = self._position[0] == 4
        reward = self._reward * won
        if self._switch is None or os.path.exists(self._switch):
            if self._moves == self._faults[0]:
                reward = np.nan
            if self._moves == self._faults[1]:
                raise ZeroDivisionError("the game broke")
        return self._position, reward, won, False, {}


class Endless(gym.Env):
    """Never ends, pays 1 a step, and shows samples of any space."""

    def __init__(self, space=None):
        self.action_space = spaces.Discrete(2)
        self.observation_space = space or spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._time = 0
        return self._observe(), {}

    def step(self, action):
        self._time += 1 + action
        return self._observe(), 1.0, False, False, {}

    def _observe(self):
        self.observation_space.seed(self._time)
        return self.observation_space.sample()


class Coin(gym.Env):
    """Guess a fair coin for +1 or -1. `source` says where the game keeps its generator."""

    def __init__(self, source="np_random"):
        self.action_space = spaces.Discrete(2)
        self.observation_space = spaces.Discrete(2)
        self._source = source

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._own = {"numpy": np.random.default_rng(seed), "python": random.Random(seed)}
        return 0, {}

    def step(self, action):
        generator = {"np_random": self.np_random, "global": random, **self._own}[self._source]
        side = int(generator.random() < 0.5)
        return side, 1.0 if side == action else -1.0, False, False, {}


class NativeCoin(Coin):
    def snapshot(self):
        return None

    def restore(self, state):
        pass


class OpenFile(Line):
    def __init__(self):
        super().__init__()
        self._file = open(os.devnull)  # noqa: SIM115

    def close(self):
        self._file.close()


class Forgetful(Line, gym.utils.EzPickle):
    """A copy of it is a new game, as with Box2D and Atari."""

    def __init__(self):
        Line.__init__(self)
        gym.utils.EzPickle.__init__(self)
        self._moves = 0


class HalfSnapshot(Line):
    def snapshot(self):
        return self._moves  # Leaves the position out.

    def restore(self, state):
        self._moves = state


for game in (Line, Endless, Coin, NativeCoin, OpenFile, Forgetful, HalfSnapshot):
    gym.register(f"{game.__name__}-v0", game)
gym.register("LimitedLine-v0", Line, max_episode_steps=3)
gym.register("ShortEndless-v0", Endless, max_episode_steps=10)

SPACES = {
    "Int": spaces.Discrete(5, start=2),
    "Dict": spaces.Dict(a=spaces.Discrete(2), b=spaces.Box(-np.inf, np.inf, (3,), np.float64)),
    "Table": spaces.Box(0, 9, (3, 4), np.int64),
    "Grey": spaces.Box(0, 255, (24, 30), np.uint8),
    "FloatImage": spaces.Box(0, 1, (3, 28, 28), np.float32),
    "Large": spaces.Box(0, 255, (120, 100, 3), np.uint8),
    "Sequence": spaces.Sequence(spaces.Discrete(2)),
}
for name, space in SPACES.items():
    gym.register(f"Shows{name}-v0", Endless, kwargs={"space": space})


class Aim(gym.Env):
    """One state. Pays minus the distance of the action from (0.25, 7), within lopsided bounds."""

    def __init__(self, bound=10.0):
        self.action_space = spaces.Box(np.array([0, -5.0]), np.array([1, bound]), dtype=np.float64)
        self.observation_space = spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return 0, -float(np.abs((action - (0.25, 7)) / (1, 15)).sum()), False, False, {}


class Constant(Aim):
    """One state, two actions, and a reward of 1 for ever."""

    def __init__(self):
        super().__init__()
        self.action_space = spaces.Discrete(2)

    def step(self, action):
        return 0, 1.0, False, False, {}


gym.register("Aim-v0", Aim, max_episode_steps=5)
gym.register("Constant-v0", Constant, max_episode_steps=5)


class Awkward(gym.Env):
    """A short random walk. Its actions start at -1, and it rewrites and returns one array.

    `kind` is "vector" (float64), "table" (an integer from 3), or "box" (continuous actions).
    """

    gives_nan = False

    def __init__(self, kind="vector"):
        self._kind, self._shown = kind, np.zeros(2)
        self.action_space = spaces.Discrete(3, start=-1)
        self.observation_space = spaces.Box(-9, 9, (2,), np.float64)
        if kind == "table":
            self.observation_space = spaces.Discrete(7, start=3)
        if kind == "box":
            self.action_space = spaces.Box(-1.5, 0.5, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._shown[:] = self.np_random.integers(-1, 2), 0
        return self._observe(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self._shown += np.sum(action), 1
        position = self._shown[0] = np.clip(self._shown[0], -3, 3)
        reward = np.nan if Awkward.gives_nan else position / 2 + 0.1
        return self._observe(), reward, abs(position) == 3, False, {}

    def _observe(self):
        return int(self._shown[0]) + 6 if self._kind == "table" else self._shown


gym.register("Awkward-v0", Awkward, max_episode_steps=6)
