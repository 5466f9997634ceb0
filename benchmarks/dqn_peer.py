"""Prints the steps a second of a peer's DQN once it is learning. `benchmarks.dqn` calls this.

It imports nothing of this project, so the peers may live in another virtual environment.
"""

import importlib
import json
import sys
import time
from typing import Any

import ale_py
import gymnasium as gym


def measure(library: str, threads: int, seconds: float, settings: dict[str, Any]) -> float:
    importlib.import_module("torch").set_num_threads(threads)
    gym.register_envs(ale_py)
    env, network = gym.make(settings["env"]), {"net_arch": settings.get("hidden_units")}
    if is_atari := "NoFrameskip" in settings["env"]:
        vector = importlib.import_module("stable_baselines3.common.vec_env")
        make = importlib.import_module("stable_baselines3.common.env_util").make_atari_env
        env, network = vector.VecFrameStack(make(settings["env"]), 4), {}
    model = importlib.import_module(library).DQN(
        "CnnPolicy" if is_atari else "MlpPolicy",
        env,
        policy_kwargs=network,
        exploration_initial_eps=settings["epsilon_start"],
        exploration_final_eps=settings["epsilon_end"],
        target_update_interval=settings["target_update_freq"],
        **{name: settings[name] for name in _SHARED},
    )
    model.learn(settings["learning_starts"] + 100)  # Compiles.
    began, start = time.perf_counter(), model.num_timesteps
    model.learn(10**9, lambda *_: time.perf_counter() < began + seconds, reset_num_timesteps=False)
    return (model.num_timesteps - start) / (time.perf_counter() - began)


_SHARED = ("batch_size", "buffer_size", "learning_starts", "train_freq", "tau")

if __name__ == "__main__":
    print(measure(*json.loads(sys.argv[1])))
