"""The atoms that the planners see: BASIC and dynamic at the low level, tiles at the high level."""

import functools
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from common.envs.game import Game, Outcome
from hiw.planning.atoms import from_flags, to_atoms

BASIC_KEY = "basic_features"  # In a game's `info`: a whole number in 0..255 for each cell.


def basic_atoms(info: Mapping[str, Any]) -> int:
    """An atom (cell, what is drawn there) for each cell."""
    return to_atoms(np.asarray(info[BASIC_KEY], np.uint8))


def dynamic_atoms(hidden: np.ndarray) -> int:
    """An atom (unit, whether it is active) for each unit of the last hidden layer."""
    active = from_flags(hidden > 0)
    inactive = active ^ ((1 << hidden.size) - 1)
    return active << hidden.size | inactive  # What `to_atoms` gives, in a fraction of its time.


class Tiles:
    """The high-level features: the mean grey of each tile of the newest frame, in `levels` steps.

    A vector observation is read as a picture of one row, cut into `rows * columns` tiles.
    """

    def __init__(self, game: Game, rows: int, columns: int, levels: int) -> None:
        self._is_atari = game.is_atari
        self._shape = (rows, columns) if game.spec.is_image else (1, rows * columns)
        self._quantised = np.arange(256) * (levels - 1) // 255
        self._bounds = None if game.spec.dtype == np.uint8 else game.encoder.bounds()

    def __call__(self, outcome: Outcome) -> np.ndarray:
        """[rows, columns] values in range(levels)."""
        grey = self._grey(outcome).astype(np.float32)
        rows, columns = map(_overlaps, self._shape, grey.shape)
        sums = rows @ grey @ columns.T  # Whole numbers below 2^24, so exact.
        return self._quantised[(sums / grey.size + 0.5).astype(np.intp)]

    def atoms(self, outcome: Outcome) -> int:
        return to_atoms(self(outcome))

    def _grey(self, outcome: Outcome) -> np.ndarray:
        if self._is_atari:
            return outcome.info["screen"]
        frame = outcome.frame if self._bounds is None else _to_bytes(outcome.frame, *self._bounds)
        if frame.ndim == 1:
            return frame[None]
        return cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) if frame.shape[2] == 3 else frame.mean(2)


@functools.cache
def _overlaps(tiles: int, pixels: int) -> np.ndarray:
    """[tiles, pixels] how much of each pixel lies in each tile, in units of 1 / tiles."""
    tile_starts, pixel_starts = np.arange(tiles)[:, None] * pixels, np.arange(pixels) * tiles
    ends = np.minimum(tile_starts + pixels, pixel_starts + tiles)
    return np.maximum(ends - np.maximum(tile_starts, pixel_starts), 0).astype(np.float32)


def _to_bytes(frame: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Spreads each entry's range over 0..255. An unbounded entry goes through tanh first."""
    bounded = (low > -1e30) & (high < 1e30) & (high > low)
    low, high = np.where(bounded, low, -1.0), np.where(bounded, high, 1.0)
    share = (np.where(bounded, frame, np.tanh(frame)) - low) / (high - low)
    return np.rint(255 * share.clip(0, 1)).astype(np.uint8)
