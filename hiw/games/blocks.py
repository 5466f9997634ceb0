"""Blocks world in pixels: restack the blocks into one tower, which the picture does not show."""

import colorsys
import string
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from hiw.games.grid import GridGame

# The smallest problems of the AIPS 2000 planning competition: towers, bottom first, and the goal.
COMPETITION = {
    "4_0": ("a b c d", "abcd"),
    "4_1": ("dacb", "bacd"),
    "4_2": ("a bc d", "dcba"),
    "5_0": ("abec d", "cdbea"),
    "5_1": ("dab c e", "eabcd"),
    "5_2": ("baced", "aebcd"),
    "6_0": ("cad bef", "dfeabc"),
    "6_1": ("fa b c d e", "dabcfe"),
    "6_2": ("cefbda", "dcbafe"),
    "7_0": ("dcfabge", "efcbdga"),
    "7_1": ("febdc ga", "dcgfbea"),
    "7_2": ("fegcb da", "gcadfbe"),
    "8_0": ("ega fhd b c", "bgachefd"),
    "8_1": ("ce gbah d f", "eahfgbdc"),
    "8_2": ("gfbd a e h c", "hdafgebc"),
}
_PADDED_SIZE = 8


class Table(NamedTuple):
    columns: tuple[str, ...]  # Column i is the tower whose bottom is block i, or empty.
    held: str
    goal: str


class Blocks(GridGame):
    """Action i lifts the top of column i, or puts the held block there if that is allowed.

    Args:
      towers: the start, such as "cad bef": a letter for each block, bottom first.
      goal: the tower that pays 1 and ends the game. None draws one at each reset.
      size: pads the grid and the actions as if there were this many blocks.
    """

    _state: Table

    def __init__(
        self, towers: str, goal: str | None, size: int = 0, render_mode: str | None = None
    ) -> None:
        self._names = sorted("".join(towers.split()))
        if len(set(self._names)) != len(self._names) or len(self._names) < 2:
            raise ValueError(f"towers must name two or more blocks, each once: {towers!r}")
        if goal is not None and not (2 <= len(goal) == len(set(goal) & set(self._names))):
            raise ValueError(f"the goal must be a tower of the blocks in {towers!r}: {goal!r}")
        self._size = max(size, len(self._names))
        by_bottom = {tower[0]: tower for tower in towers.split()}
        self._first = tuple(by_bottom.get(name, "") for name in self._names)
        self._goal = goal
        super().__init__(self._size, _palette(self._size), render_mode)

    def _start(self) -> Table:
        return Table(
            self._first, "", self._goal or "".join(self.np_random.permutation(self._names))
        )

    def _move(self, action: int) -> tuple[Table, float, bool]:
        columns, held, goal = self._state
        if action < len(columns):
            tower = columns[action]
            if not held:
                tower, held = tower[:-1], tower[-1:]
            elif tower or held == self._names[action]:
                tower, held = tower + held, ""
            columns = (*columns[:action], tower, *columns[action + 1 :])
        solved = any(goal in tower for tower in columns)
        return Table(columns, held, goal), float(solved), solved

    def _cells(self) -> np.ndarray:
        cells = np.zeros((self._size + 1, self._size + 1), np.uint8)
        for column, tower in enumerate(self._state.columns):
            for level, block in enumerate(tower):
                cells[-1 - level, column] = 1 + self._names.index(block)
        if self._state.held:
            cells[0, -1] = 1 + self._names.index(self._state.held)
        return cells


def _palette(blocks: int) -> np.ndarray:
    """Black, then evenly spaced hues; neighbours differ in brightness too."""
    colours = [colorsys.hsv_to_rgb(i / blocks, 1, 1 - 0.4 * (i % 2)) for i in range(blocks)]
    return np.rint(255 * np.array([(0, 0, 0), *colours]))


def register() -> None:
    games: dict[str, tuple[str, str | None]] = dict(COMPETITION)
    for count in range(2, 11):
        names = string.ascii_lowercase[:count]
        games[f"RandomColumn{count}"] = (" ".join(names), None)
        for k, bottom in enumerate(names):
            games[f"FixedColumn{count}_{k}"] = (" ".join(names), bottom + names.replace(bottom, ""))
    for name, (towers, goal) in games.items():
        fits = len(towers.replace(" ", "")) <= _PADDED_SIZE
        for padding in (0, _PADDED_SIZE) if fits else (0,):
            gym.register(
                f"PDDL_Blocks{padding or ''}_{name}-v0",
                f"{__name__}:Blocks",
                max_episode_steps=100,
                kwargs={"towers": towers, "goal": goal, "size": padding},
            )
