"""A taxi on a slippery grid, paid for the passengers that it brings to the goal."""

import re
from pathlib import Path

import numpy as np
from gymnasium.spaces import Box, Discrete

from alphazero.games.base import StateGame
from common.errors import UsageError

LAYOUTS = {
    "grid": "S#F.#.G/.#..#../......./##...##/......F/F.....#",
    "grid2": "S#F##G/.#.#../.....#/F..#F#",
    "grid3": "S#F##G/...#../F....F",
}
MAX_MAP_CHARACTERS = 1 << 16
PAYOUTS = (0, 1, 3, 15)
MOVES = ((-1, 0), (1, 0), (0, -1), (0, 1))  # Up, down, left, right.
SLIP = 0.1


def read_layout(grid: str) -> str:
    """The checked rows, joined by "/", of a built-in map's name, a map file, or such a text."""
    path = Path(grid).expanduser()
    if re.fullmatch(r"[FG#./]*S[SFG#./]*", grid):
        text = grid
    elif grid.removesuffix(".txt") in LAYOUTS and not (path.suffix and path.is_file()):
        text = LAYOUTS[grid.removesuffix(".txt")]
    else:
        try:
            with path.open(encoding="utf-8-sig") as file:
                text = file.read(MAX_MAP_CHARACTERS + 1)
        except (OSError, UnicodeError) as error:
            raise UsageError(f"cannot read the map {grid!r} as UTF-8 text: {error}") from None
    if len(text) > MAX_MAP_CHARACTERS:
        raise UsageError(f"the map is over the limit of {MAX_MAP_CHARACTERS:,} characters")
    lines = ("".join(line.split()) for line in text.upper().replace("/", "\n").splitlines())
    rows = [line for line in lines if line]
    for number, row in enumerate(rows, start=1):
        if not set(row) <= set("SFG#."):
            raise UsageError(f"row {number} of the map {grid!r} may hold only S, F, G, # and .")
        if len(row) != len(rows[0]):
            raise UsageError(f"row {number} of the map {grid!r} is not as long as the first")
    if ["".join(rows).count(mark) for mark in "SFG"] != [1, 3, 1]:
        raise UsageError(f"the map {grid!r} needs one S, three F and one G")
    return "/".join(rows)


class Taxi(StateGame):
    """The state is (the taxi's cell, a flag for each passenger). Free cells count row by row."""

    def __init__(self, grid: str = "grid", easy: bool = False) -> None:
        rows = read_layout(grid).split("/")
        free = [(i, j) for i, row in enumerate(rows) for j, mark in enumerate(row) if mark != "#"]
        numbers, marks = {place: n for n, place in enumerate(free)}, [rows[i][j] for i, j in free]
        self.neighbours = [
            [numbers.get((i + down, j + right), cell) for down, right in MOVES]
            for cell, (i, j) in enumerate(free)
        ]
        self._start, self._goal, self._easy = marks.index("S"), marks.index("G"), easy
        self._stops = [cell for cell, mark in enumerate(marks) if mark == "F"]
        self._landmarks = [cell / len(free) for cell in (*self._stops, self._goal)]
        self.observation_space, self.action_space = Box(0, 1, (8,)), Discrete(4)

    def start(self) -> tuple[int, tuple[bool, ...]]:
        return self._start, (False,) * 3

    def observe(self, state: tuple[int, tuple[bool, ...]]) -> np.ndarray:
        return np.array((state[0] / len(self.neighbours), *self._landmarks, *state[1]), np.float32)

    def move(self, state: tuple[int, tuple[bool, ...]], action: int) -> tuple[tuple, float, bool]:
        if (draw := self.np_random.random()) < SLIP:
            action = (2 if action < 2 else 0) + (draw < SLIP / 2)
        return self.arrive(self.neighbours[state[0]][action], state[1])

    def arrive(self, cell: int, carried: tuple[bool, ...]) -> tuple[tuple, float, bool]:
        if cell == self._goal:
            return (cell, carried), 0.0 if self._easy else PAYOUTS[sum(carried)] / 15, True
        now = tuple(has or cell == stop for has, stop in zip(carried, self._stops, strict=True))
        reward = (PAYOUTS[sum(now)] if now != carried else -1) if self._easy else 0
        return (cell, now), float(reward), False
