"""A small job shop, with a Dict observation and an action mask.

python -m common.compare --env=examples.job_shop:JobShop-v0 --max_env_steps=10000 --seeds=0-2
"""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

# Each job visits the three machines in its own order: (machine, duration) of each operation.
JOBS = (
    ((0, 3), (1, 2), (2, 2)),
    ((0, 2), (2, 1), (1, 4)),
    ((1, 4), (2, 3), (0, 1)),
    ((2, 2), (0, 4), (1, 1)),
)
MACHINES = 3
LONGEST = sum(duration for job in JOBS for _, duration in job)


class JobShop(gym.Env):
    """An action schedules a job's next operation, as early as its job and its machine allow.

    A step costs the time that it adds to the schedule, so the return is minus the makespan.
    """

    metadata = {"render_modes": [], "deterministic": True}  # noqa: RUF012

    def __init__(self) -> None:
        self.action_space = spaces.Discrete(len(JOBS))
        self.observation_space = spaces.Dict(
            operations_done=spaces.MultiDiscrete([MACHINES + 1] * len(JOBS)),
            job_free_at=spaces.Box(0, 1, (len(JOBS),)),
            machine_free_at=spaces.Box(0, 1, (MACHINES,)),
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[dict, dict]:
        super().reset(seed=seed)
        self.restore(([0] * len(JOBS), [0] * len(JOBS), [0] * MACHINES))
        return self._observe()

    def step(self, job: int) -> tuple[dict, float, bool, bool, dict]:
        if self.done[job] == MACHINES:
            raise ValueError(f"job {job} is finished")
        (machine, duration), makespan = JOBS[job][self.done[job]], max(self.job_free)
        end = max(self.job_free[job], self.machine_free[machine]) + duration
        self.job_free[job] = self.machine_free[machine] = end
        self.done[job] += 1
        observation, info = self._observe()
        return observation, makespan - max(self.job_free), min(self.done) == MACHINES, False, info

    def snapshot(self) -> tuple:
        return tuple(self.done), tuple(self.job_free), tuple(self.machine_free)

    def restore(self, state: tuple) -> None:
        self.done, self.job_free, self.machine_free = map(list, state)

    def _observe(self) -> tuple[dict, dict]:
        observation = {
            "operations_done": np.array(self.done),
            "job_free_at": np.array(self.job_free, np.float32) / LONGEST,
            "machine_free_at": np.array(self.machine_free, np.float32) / LONGEST,
        }
        return observation, {"action_mask": np.array(self.done) < MACHINES}


gym.register("JobShop-v0", f"{__name__}:JobShop", max_episode_steps=len(JOBS) * MACHINES)
