"""Tic-tac-toe and Connect Four. A board is one whole number, and so quick to change and keep."""

import functools
from typing import Any, ClassVar

import cv2
import gymnasium as gym
import numpy as np

_CELL_PIXELS = 64
_BOARD_COLOUR, _EMPTY_COLOUR = (30, 70, 160), (245, 245, 245)
_STONE_COLOURS = (215, 50, 45), (250, 205, 40)


# The board as the player to move sees it, as the other does, the closed actions, and that player.
# The bytes of a board are those of its observation, and action a is closed if bit a is set.
Position = tuple[int, int, int, int]
_START: Position = 0, 0, 0, 0


def _stone(cell: int, plane: int) -> int:
    """Cells are counted row by row from the top. Plane 0 holds a player's own stones."""
    return 1 << 8 * (2 * cell + plane)


class InARow(gym.Env):
    """The players place a stone in turn. The move that completes a line pays 1 and ends the game.

    An observation is [height, width, 2]: the stones of the player to move, and the other's.
    """

    metadata: ClassVar[dict[str, Any]] = {  # type: ignore[misc]
        "render_modes": ["rgb_array", "ansi"],
        "render_fps": 2,
        "deterministic": True,
        "movers_view": True,
    }
    draws_only_from_np_random = True
    height: int
    width: int
    line: int  # The stones in a row that win.
    num_actions: int  # Action a is legal while cell a is empty.

    def __init__(self, render_mode: str | None = None) -> None:
        self.render_mode, self._cells = render_mode, self.height * self.width
        self.observation_space = gym.spaces.Box(0, 1, (self.height, self.width, 2), np.uint8)
        self.action_space = gym.spaces.Discrete(self.num_actions)
        self._shape = self.height, self.width, 2
        self._lines = _lines_through_cells(self.height, self.width, self.line)
        self._stones = [(_stone(cell, 0), _stone(cell, 1)) for cell in range(self._cells)]
        self._masks, self._position = _masks(self.num_actions), _START

    def cell_of(self, action: int, taken: int) -> int:
        """Where the stone of a legal action comes to lie. `taken` has all stones in both planes."""
        return action

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self._position = _START
        return self._observe(0), {"action_mask": self._masks[0].copy(), "to_play": 0}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        (movers, others, closed, player), action = self._position, int(action)
        if not 0 <= action < self.num_actions or closed >> action & 1:
            raise ValueError(f"the action {action} is not legal now")
        cell = self.cell_of(action, movers | others)
        own, foreign = self._stones[cell]
        movers, others, closed = movers | own, others | foreign, closed | (cell == action) << action
        self._position, has_won = (others, movers, closed, 1 - player), False
        for line in self._lines[cell]:
            has_won = has_won or movers & line == line
        is_over = has_won or closed == len(self._masks) - 1
        info = {"action_mask": self._masks[closed].copy(), "to_play": 1 - player}
        return self._observe(others), float(has_won), is_over, False, info

    def _observe(self, board: int) -> np.ndarray:
        return np.ndarray(self._shape, "u1", bytearray(board.to_bytes(2 * self._cells, "little")))

    def snapshot(self) -> Position:
        return self._position

    def restore(self, position: Position) -> None:
        self._position = position

    def render(self) -> Any:
        """Player 0 is X, or red."""
        stones = self._observe(self._position[self._position[-1]])  # As player 0 sees it.
        return self._write(stones) if self.render_mode == "ansi" else self._draw(stones)

    def _write(self, stones: np.ndarray) -> str:
        """An empty cell shows the action that puts a stone there, if there is one."""
        marks = np.where(stones[..., 0], "X", np.where(stones[..., 1], "O", "."))
        movers, others, closed, _ = self._position
        for action in np.flatnonzero(self._masks[closed]).tolist():
            marks.flat[self.cell_of(action, movers | others)] = str(action)
        return "\n".join(map(" ".join, marks))

    def _draw(self, stones: np.ndarray) -> np.ndarray:
        size = _CELL_PIXELS
        picture = np.full((self.height * size, self.width * size, 3), _BOARD_COLOUR, np.uint8)
        for row, column in np.ndindex(self.height, self.width):
            here = stones[row, column]
            colour = _STONE_COLOURS[here.argmax()] if here.any() else _EMPTY_COLOUR
            centre = column * size + size // 2, row * size + size // 2
            cv2.circle(picture, centre, size * 2 // 5, colour, cv2.FILLED, cv2.LINE_AA)
        return picture


class TicTacToe(InARow):
    """An action is a cell, counted row by row."""

    height, width, line, num_actions = 3, 3, 3, 9

    def symmetries(self, observation: np.ndarray, policy: np.ndarray) -> list[tuple]:
        cells = policy.reshape(3, 3)
        return [
            (np.rot90(observation[:, ::way], turns), np.rot90(cells[:, ::way], turns).ravel())
            for way in (1, -1)
            for turns in range(4)
        ]


class ConnectFour(InARow):
    """An action is a column, in which the stone falls to the lowest empty cell."""

    height, width, line, num_actions = 6, 7, 4, 7

    def cell_of(self, action: int, taken: int) -> int:
        cell = self._cells - self.width + action
        while taken & self._stones[cell][0]:
            cell -= self.width
        return cell

    def symmetries(self, observation: np.ndarray, policy: np.ndarray) -> list[tuple]:
        return [(observation, policy), (observation[:, ::-1], policy[::-1])]


@functools.cache
def _lines_through_cells(height: int, width: int, length: int) -> list[list[int]]:
    """For each cell, the winning lines that it is part of, as boards."""
    lines = [
        sum(_stone((row + i * down) * width + column + i * across, 0) for i in range(length))
        for row, column in np.ndindex(height, width)
        for down, across in ((0, 1), (1, 0), (1, 1), (1, -1))
        if row + (length - 1) * down < height and 0 <= column + (length - 1) * across < width
    ]
    return [[line for line in lines if line & _stone(cell, 0)] for cell in range(height * width)]


@functools.cache
def _masks(num_actions: int) -> list[np.ndarray]:
    """The action mask for each set of closed actions."""
    closed = np.arange(2**num_actions)[:, None] >> np.arange(num_actions) & 1
    return list((1 - closed).astype(np.int8))
