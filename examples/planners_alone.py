"""The tree searches without their agents. python -m examples.planners_alone"""

import gymnasium as gym
import numpy as np

from alphazero.planning.standalone import Advisor
from muzero.search.search import Model, Search


def cross_the_lake() -> float:
    """A Monte Carlo planner needs only a Gymnasium game."""

    def make_env() -> gym.Env:
        return gym.make("FrozenLake-v1", is_slippery=False).unwrapped

    env, advisor = make_env(), Advisor(make_env, "dpw", budget=5000, gamma=0.9, c=0.5)
    observation, _ = env.reset(seed=0)
    for steps_left in range(20, 0, -1):
        observation, reward, over, _, _ = env.step(advisor.act(env, observation, steps_left))
        if over:
            break
    return float(reward)


def count_to_three() -> int:
    """MuZero's search takes any model as two functions. Here action 1 adds 1, and 3 pays."""

    def initial(counts: np.ndarray) -> tuple:
        return counts, np.zeros((len(counts), 2)), np.zeros(len(counts))

    def recurrent(counts: np.ndarray, actions: np.ndarray) -> tuple:
        following, logits, values = initial((counts + 1) * actions)
        return following, 1.0 * (following == 3), logits, values

    result = Search(gamma=0.9)(Model(initial, recurrent), np.array([0]), np.random.default_rng(0))
    return int(result.action[0])


def main() -> tuple[float, int]:
    reward, action = cross_the_lake(), count_to_three()
    print(f"The lake paid {reward:g}. From 0, the search plays action {action}.")
    return reward, action


if __name__ == "__main__":
    main()
