"""Your own game: train on it, evaluate, and act with the agent. python -m examples.own_game

On the command line it is --env=examples.own_game:Balance-v0.
"""

import tempfile

import gymnasium as gym
import numpy as np


class Balance(gym.Env):
    """Push a drifting point left or right, or leave it. Each step near 0 pays 1."""

    def __init__(self, drift: float = 0.3) -> None:
        self.action_space = gym.spaces.Discrete(3, start=-1)
        self.observation_space = gym.spaces.Box(-4, 4, (1,), np.float64)
        self._drift, self._position = drift, np.zeros(1)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        super().reset(seed=seed)
        self._position[:] = self.np_random.uniform(-1, 1)
        return self._position, {}

    def step(self, action: int) -> tuple:
        self._position += self._drift + 0.6 * action
        distance = abs(self._position[0])
        return self._position, float(distance < 1), distance > 3, False, {}


if __name__ != "__main__":
    gym.register("Balance-v0", f"{__name__}:Balance", max_episode_steps=20)


def main() -> float:
    from common import evaluate
    from common.trained import TrainedAgent
    from temporl import main as temporl

    game = "examples.own_game:Balance-v0"
    with tempfile.TemporaryDirectory() as folder:
        temporl.main(temporl.Config(env=game, agent="dqn", training_steps=2000, run_dir=folder))
        evaluate.main(evaluate.Config(run=folder, env=game, episodes=3))
        agent = TrainedAgent(folder, env=game)

    env = agent.make_env()
    observation, _ = env.reset(seed=0)
    agent.reset()
    total, over = 0.0, False
    while not over:
        observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
        total, over = total + float(reward), terminated or truncated
    print(f"In our own loop: {total:g} of 20")
    return total


if __name__ == "__main__":
    main()
