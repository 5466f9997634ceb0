"""The three lava grids. A state is 10 * row + column; the actions are left, up, right and down."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from common.machine.compiled import compiled

ROWS, COLUMNS = 6, 10
LAYOUTS = {
    "lava": "S.######.G ..######.. ..######.. .......... .......... ..........",  # Cliff
    "lava2": "S.######.G ..######.. .......... .......... ..######.. ..######..",  # Bridge
    "lava3": "S.##...... ..##...... ..##..##.. ..##..##.. ......##.. ......##.G",  # ZigZag
}
_LAVA, _GOAL = ord("#"), ord("G")


class Grid(NamedTuple):
    cells: np.ndarray  # The layout's characters.
    max_steps: int
    stochasticity: float
    goal_reward: float
    goal_cost_per_step: float


def make_grid(name: str, max_steps: int, stochasticity: float = 0.0) -> Grid | None:
    """None if `name` is not a grid's. With _ng the goal pays 0, with _perc less for each step."""
    if not (match := re.fullmatch(r"(lava[23]?)(_ng|_perc)?", name.lower())):
        return None
    cells = np.array(list(LAYOUTS[match[1]].replace(" ", "").encode()), np.uint8)
    cost = 1 / max_steps if match[2] == "_perc" else 0.0
    return Grid(cells, max_steps, stochasticity, float(match[2] != "_ng"), cost)


@compiled
def step(
    grid: Grid, state: int, action: int, steps: int, rng: np.random.Generator
) -> tuple[int, float, bool, bool]:
    """Move number `steps` of an episode: the next state, the reward, terminated and truncated."""
    if grid.stochasticity and rng.random() < grid.stochasticity:
        action = (action + 1 + int(3 * rng.random())) % 4
    row = min(max(state // COLUMNS + (action == 3) - (action == 1), 0), ROWS - 1)
    column = min(max(state % COLUMNS + (action == 2) - (action == 0), 0), COLUMNS - 1)
    state = COLUMNS * row + column
    if grid.cells[state] == _LAVA:
        return state, -1.0, True, False
    if grid.cells[state] == _GOAL:
        return state, grid.goal_reward - grid.goal_cost_per_step * steps, True, False
    return state, 0.0, False, steps >= grid.max_steps


class GridEnv(gym.Env):
    """A grid behind the Gymnasium API, for playback."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012
    draws_only_from_np_random = True

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self.observation_space = gym.spaces.Discrete(len(grid.cells))
        self.action_space = gym.spaces.Discrete(4)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict]:
        super().reset(seed=seed)
        self._state = self._steps = 0
        return 0, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict]:
        self._steps += 1
        moved = step(self._grid, self._state, action, self._steps, self.np_random)
        self._state, reward, terminated, truncated = moved
        return self._state, reward, terminated, truncated, {}

    def render(self) -> Any:
        colours = {_LAVA: (220, 70, 40), _GOAL: (60, 170, 80)}
        image = np.array([colours.get(cell, (235,) * 3) for cell in self._grid.cells], np.uint8)
        image[self._state] = (40, 80, 200)
        return image.reshape(ROWS, COLUMNS, 3)


def draw(grid: Grid, path: Sequence[int]) -> str:
    """The grid as text, with the visited cells marked."""
    cells = [chr(cell) for cell in grid.cells]
    for state in path:
        cells[state] = {".": "o", "#": "X"}.get(cells[state], cells[state])
    return "\n".join("".join(cells[i : i + COLUMNS]) for i in range(0, len(cells), COLUMNS))
