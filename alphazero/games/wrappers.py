"""The wrappers that letters after a Gymnasium id ask for, as in CartPole-v1r."""

import copy
from typing import Any

import gymnasium as gym
import numpy as np

from common.errors import UsageError

# With `r`: the reward of a step, and of the one that terminates.
_REWARDS = {"CartPole": (0.005, -1.0), "MountainCar": (-0.005, 1.0), "Acrobot": (-0.005, 1.0)}
_CARTPOLE_RANGE = np.array([4.8, 10, 4.8, 10], np.float32)


class Reparametrised(gym.Wrapper):
    stateless = True

    def __init__(self, env: gym.Env, rewards: tuple[float, float]) -> None:
        super().__init__(env)
        self._rewards = rewards

    def step(self, action: Any) -> tuple:
        observation, _, terminated, truncated, info = self.env.step(action)
        return observation, self._rewards[bool(terminated)], terminated, truncated, info


class Scaled(gym.RewardWrapper):
    stateless = True

    def reward(self, reward: Any) -> float:
        return reward / 250


class Standardised(gym.ObservationWrapper):
    """Standardises by the mean and the standard deviation of 10,000 samples of `space`."""

    stateless = True

    def __init__(self, env: gym.Env, space: gym.spaces.Box) -> None:
        super().__init__(env)
        space = copy.deepcopy(space)
        space.seed(0)
        samples = np.array([space.sample() for _ in range(10_000)], np.float32)
        self._mean, deviation = samples.mean(axis=0), samples.std(axis=0)
        self._deviation = np.where(deviation > 0, deviation, 1)
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, space.shape)

    def observation(self, observation: np.ndarray) -> np.ndarray:
        return ((observation - self._mean) / self._deviation).astype(np.float32)


def wrap(env: gym.Env, name: str, letters: str) -> gym.Env:
    family, space = name.rpartition("-v")[0], env.observation_space
    if "p" in letters:
        raise UsageError("the wrapper p is left out, since it pays least at the goal; use r")
    if set(letters) & set("rs") and family not in _REWARDS:
        raise UsageError(f"the wrappers r and s are for {', '.join(_REWARDS)}, and not {name}")
    if "r" in letters:
        env = Reparametrised(env, _REWARDS[family])
    if "s" in letters:
        env = Scaled(env)
    if "n" in letters:
        if not isinstance(space, gym.spaces.Box) or len(space.shape) != 1:
            raise UsageError(f"the wrapper n standardises vectors, and {name} shows {space}")
        bounded = gym.spaces.Box(-_CARTPOLE_RANGE, _CARTPOLE_RANGE)
        env = Standardised(env, bounded if family == "CartPole" else space)
    return env
