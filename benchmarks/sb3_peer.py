"""Prints the steps a second of an agent of Stable-Baselines3 or SBX, once it is learning.

It imports nothing of this project, so the peers may live in another virtual environment.
"""

import importlib
import json
import sys
import time
from typing import Any

import ale_py
import gymnasium as gym

SECONDS = 3.0


def measure(library: str, threads: int, agent: str, game: str, options: dict[str, Any]) -> float:
    importlib.import_module("torch").set_num_threads(threads)
    gym.register_envs(ale_py)
    env, policy = gym.make(game), "MlpPolicy"
    if "NoFrameskip" in game:
        vector = importlib.import_module("stable_baselines3.common.vec_env")
        make = importlib.import_module("stable_baselines3.common.env_util").make_atari_env
        env, policy = vector.VecFrameStack(make(game), 4), "CnnPolicy"
    model = getattr(importlib.import_module(library), agent)(policy, env, **options)
    model.learn(options["learning_starts"] + 20)  # Compiles.
    began, start = time.perf_counter(), model.num_timesteps
    model.learn(10**9, lambda *_: time.perf_counter() < began + SECONDS, reset_num_timesteps=False)
    return (model.num_timesteps - start) / (time.perf_counter() - began)


if __name__ == "__main__":
    print(measure(*json.loads(sys.argv[1])))
