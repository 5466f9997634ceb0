"""The atoms that the planners see: BASIC and dynamic at the low level, tiles at the high level.

A user's own function may take the place of either.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import cv2
import numpy as np

from common.envs.game import Game, Outcome
from common.errors import RunError, describe_with_place
from common.flags.references import resolve
from common.machine.compiled import compiled
from hiw.config import Config

BASIC_KEY = "basic_features"  # In a game's `info`: a whole number in 0..255 for each cell.


def to_atoms(values: np.ndarray) -> int:
    """The atoms of a feature vector of small whole numbers: (i, v) is bit v * size + i."""
    return int.from_bytes(_atom_bytes(values), "little")


@compiled
def _atom_bytes(values: np.ndarray) -> np.ndarray:
    flat = values.ravel()
    packed = np.zeros((np.int64(flat.max()) + 1) * flat.size // 8 + 1, np.uint8)
    for i, value in enumerate(flat):
        bit = np.int64(value) * flat.size + i
        packed[bit >> 3] |= 1 << (bit & 7)
    return packed


def basic_atoms(info: Mapping[str, Any]) -> int:
    """An atom (cell, what is drawn there) for each cell."""
    return to_atoms(np.asarray(info[BASIC_KEY], np.uint8))


def dynamic_atoms(hidden: np.ndarray) -> int:
    """An atom (unit, whether it is active) for each unit of the last hidden layer."""
    return to_atoms(hidden > 0)


class OwnFeatures:
    """An atom (i, value) for each entry that a user's function gives for a game's last state.

    Atoms are numbered as they are first seen in an episode, so the values may have any range.
    """

    def __init__(self, name: str, flag: str) -> None:
        self._function, self._flag = resolve(name, flag), flag
        self._numbers: dict[tuple, int] = {}

    def values(self, game: Game) -> list:
        try:
            given = self._function(game.last_observation, game.last_info)
        except Exception as error:
            raise RunError(f"--{self._flag} raised {describe_with_place(error)}") from error
        return list(self._entries(given))

    def atoms(self, game: Game) -> int:
        numbers, pairs = self._numbers, enumerate(self.values(game))
        return sum(1 << numbers.setdefault(pair, len(numbers)) for pair in pairs)

    def _entries(self, given: Any) -> Iterator:
        if isinstance(given, np.ndarray | np.generic):
            given = given.ravel().tolist()
        for item in given if isinstance(given, list | tuple) else [given]:
            if isinstance(item, list | tuple | np.ndarray | np.generic):
                yield from self._entries(item)
            elif isinstance(item, int | float | str | None):
                yield item
            else:
                raise RunError(f"--{self._flag} must give numbers or words, and gave {item!r:.60}")

    def get_state(self) -> list[tuple]:
        return list(self._numbers)

    def set_state(self, atoms: Sequence[Sequence]) -> None:
        self._numbers = {tuple(atom): number for number, atom in enumerate(atoms)}


def own_features(config: Config) -> dict[str, OwnFeatures]:
    """By the name of the flag, for each level that has a user's function."""
    flags = ("low_level_features", "high_level_features")
    return {flag: OwnFeatures(name, flag) for flag in flags if (name := getattr(config, flag))}


class Tiles:
    """The high-level features: the mean grey of each tile of the newest frame, in `levels` steps.

    A vector observation is read as a picture of one row, cut into `rows * columns` tiles.
    """

    def __init__(self, game: Game, rows: int, columns: int, levels: int) -> None:
        self._is_atari = game.is_atari
        self._shape = (rows, columns) if game.spec.is_image else (1, rows * columns)
        self._levels = levels
        self._first_atoms = np.arange(rows * columns, dtype=np.int32) * levels
        self._bounds = None if game.spec.dtype == np.uint8 else game.encoder.bounds()

    def __call__(self, outcome: Outcome) -> np.ndarray:
        """[rows, columns] values in range(levels)."""
        return _downsample(self._grey(outcome), *self._shape, self._levels)

    def atoms(self, outcome: Outcome) -> int:
        return to_atoms(self(outcome))

    def numbers(self, outcome: Outcome) -> np.ndarray:
        """The atoms as numbers: (tile, grey) is tile * levels + grey."""
        return self._first_atoms + self(outcome).ravel()

    def _grey(self, outcome: Outcome) -> np.ndarray:
        if self._is_atari:
            return outcome.info["screen"]
        frame = outcome.frame if self._bounds is None else _to_bytes(outcome.frame, *self._bounds)
        if frame.ndim == 1:
            return frame[None]
        if frame.shape[2] == 3:
            return cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        return frame.mean(axis=2).round().astype(np.uint8)


@compiled
def _downsample(grey: np.ndarray, rows: int, columns: int, levels: int) -> np.ndarray:
    """The area average, rounded, and then x -> floor(x / 255 * (levels - 1)).

    Lengths are counted so that a pixel is `rows` high and a tile `height`: all sums are exact.
    """
    height, width = grey.shape
    tiles, band = np.empty((rows, columns), np.uint8), np.empty(width, np.int32)
    for row in range(rows):
        band[:] = 0
        for y in range(row * height // rows, -(-(row + 1) * height // rows)):
            share = np.int32(_overlap(y, rows, row, height))
            for x in range(width):
                band[x] += share * grey[y, x]
        for column in range(columns):
            total = grey.size // 2
            for x in range(column * width // columns, -(-(column + 1) * width // columns)):
                total += _overlap(x, columns, column, width) * band[x]
            tiles[row, column] = total // grey.size * (levels - 1) // 255
    return tiles


@compiled
def _overlap(pixel: int, pixel_size: int, tile: int, tile_size: int) -> int:
    start = max(pixel * pixel_size, tile * tile_size)
    return min((pixel + 1) * pixel_size, (tile + 1) * tile_size) - start


def _to_bytes(frame: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Spreads each entry's range over 0..255. An unbounded entry goes through tanh first."""
    bounded = (low > -1e30) & (high < 1e30) & (high > low)
    low, high = np.where(bounded, low, -1.0), np.where(bounded, high, 1.0)
    share = (np.where(bounded, frame, np.tanh(frame)) - low) / (high - low)
    return np.rint(255 * share.clip(0, 1)).astype(np.uint8)
