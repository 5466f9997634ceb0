"""Games as strangers write them, each with one trait: --env=tests.strangers:Name."""

import os
import random
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Ladder(gym.Env):
    """Climb to rung 3 for a reward of 1. `kind` is "vector", "table" or "box" (its actions)."""

    def __init__(self, kind="vector"):
        self.kind, self.rung = kind, 0
        self.action_space = spaces.Box(-1, 1, (1,)) if kind == "box" else spaces.Discrete(2)
        self.observation_space = spaces.Discrete(4) if kind == "table" else spaces.Box(0, 3, (1,))

    def see(self):
        return self.rung if self.kind == "table" else np.array([self.rung], np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.rung = 0
        return self.see(), {}

    def step(self, action):
        self.rung = max(0, self.rung + (1 if np.sum(action) > 0 else -1))
        won = self.rung == 3
        return self.see(), float(won), won, False, {"is_success": won, "note": "text"}


class Seedless(Ladder):
    def reset(self):
        return super().reset()[0]


class BareReset(Ladder):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed)[0]


class FourValues(Ladder):
    def step(self, action):
        observation, reward, done, _, info = super().step(action)
        return observation, reward, done, info


class TooWide(Ladder):
    def see(self):
        return np.zeros(2, np.float32)


class PastTheTable(Ladder):
    def __init__(self):
        super().__init__("table")

    def see(self):
        return self.rung - 1


class TwoRewards(Ladder):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, [reward, 0], *rest


class BoxedReward(Ladder):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, np.full((1, 1), reward), *rest


class Buggy(Ladder):
    def step(self, action):
        return {}["rung"]


class TwoPlayers(Ladder):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed)[0], {"to_play": 0}


class Picture(Ladder):
    """A lit band for the rung, in `lit` on a ground of `low`. Each step costs a little."""

    def __init__(self, low=0, high=1, dtype="uint8", lit=None, shown=None, side=32):
        super().__init__()
        self.observation_space = spaces.Box(low, high, (side, side, 1), np.dtype(dtype))
        self.paint = low, high if lit is None else lit, shown or dtype

    def see(self):
        ground, lit, dtype = self.paint
        picture = np.full(self.observation_space.shape, ground, dtype)
        quarter = len(picture) // 4
        picture[quarter * self.rung : quarter * (self.rung + 1)] = lit
        return picture

    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward - 0.02, *rest


class Worded(Ladder):
    """Beside its rung it shows a part of no fixed size, in a space of its own."""

    class Words(gym.Space):
        def contains(self, x):
            return True

    def __init__(self):
        super().__init__()
        self.observation_space = spaces.Dict(rung=spaces.Discrete(4), hint=self.Words())

    def see(self):
        return {"rung": self.rung, "hint": "up"}


class GlobalDice(Ladder):
    """Draws its prize, its start and its slips from both global generators."""

    def __init__(self, kind="vector"):
        super().__init__(kind)
        self.prize = random.random()

    def reset(self, *, seed=None, options=None):
        self.rung = random.randrange(3)
        return self.see(), {}

    def step(self, action):
        observation, reward, *rest = super().step(action if np.random.rand() < 0.8 else 0 * action)
        return observation, reward * self.prize + np.random.rand(), *rest


class Wage(Ladder):
    """Pays `pay` a step whatever is played, and never ends by itself."""

    def __init__(self, kind="vector", pay=1.0):
        super().__init__(kind)
        self.pay = pay

    def step(self, action):
        return self.see(), self.pay, False, False, {}


class Stalling(Ladder):
    """While the file $STALL exists, its step takes a minute. It leaves a sign that it does."""

    def step(self, action):
        if (switch := os.environ.get("STALL")) and Path(switch).exists():
            Path(switch).write_text("stalled")
            time.sleep(60)
        return super().step(action)


class Watercolour(Ladder):
    """Draws itself in floats, as MinAtar does, and only if SDL has a driver that draws."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, render_mode=None):
        super().__init__()

    def render(self):
        return np.full((8, 8, 3), 0.0 if os.environ.get("SDL_VIDEODRIVER") == "dummy" else 0.5)


class Heavy(Ladder):
    def __init__(self):
        super().__init__()
        self.rules = [{"rule": index} for index in range(3000)]


class Huge(Ladder):
    def __init__(self):
        super().__init__("table")
        self.observation_space = spaces.Discrete(10**11)


class Chores(gym.Env):
    """Do each of three chores once. Chore i pays 1 if it is done i-th. A repeat raises."""

    def __init__(self, kind="vector"):
        self.kind, self.action_space = kind, spaces.Discrete(3)
        self.observation_space = spaces.Discrete(8) if kind == "table" else spaces.MultiBinary(3)

    def see(self):
        shown = int(self.open @ [1, 2, 4]) if self.kind == "table" else self.open.copy()
        return shown, {"action_mask": self.open.copy()}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.open = np.ones(3, np.int8)
        return self.see()

    def step(self, action):
        if not self.open[action]:
            raise ValueError(f"chore {action} is done")
        reward = float(action == 3 - self.open.sum())
        self.open[action] = 0
        observation, info = self.see()
        return observation, reward, not self.open.any(), False, info


for game in (Ladder, BoxedReward, Picture, Worded, GlobalDice, Stalling, Wage, Watercolour):
    gym.register(f"Strange{game.__name__}-v0", game, max_episode_steps=8)
gym.register("LongWage-v0", Wage, max_episode_steps=1000)
