"""Key-door gridworlds: fetch the key, then reach the door, and touch no wall."""

from typing import NamedTuple

import gymnasium as gym
import numpy as np

from hiw.games.grid import GridGame
from hiw.games.maps import MAPS

FLOOR, WALL, KEY, DOOR, HERO = range(5)
_SYMBOLS = ".#KDH"
_PALETTE = np.array([(0, 0, 0), (155, 155, 155), (255, 0, 0), (0, 255, 0), (0, 0, 255)])
_MOVES = ((0, 0), (0, -1), (1, 0), (0, 1), (-1, 0))  # Stay, up, right, down, left.
_CORRIDOR_MOVES = ((-1, 0), (1, 0))


class Hero(NamedTuple):
    x: int
    y: int
    has_key: bool


class KeyDoor(GridGame):
    """The door pays 1 to a hero with the key, and a wall pays -1; both end the game.

    Args:
      map_name: a key of `hiw.games.maps.MAPS`.
      key_reward: whether picking up the key pays 1.
      corridor: the hero only goes left and right, and walls only block the move.
    """

    _state: Hero

    def __init__(
        self,
        map_name: str,
        key_reward: bool = False,
        corridor: bool = False,
        render_mode: str | None = None,
    ) -> None:
        self._moves = _CORRIDOR_MOVES if corridor else _MOVES
        super().__init__(len(self._moves), _PALETTE, render_mode)
        rows = MAPS[map_name].split()
        self._map = np.array([[_SYMBOLS.index(symbol) for symbol in row] for row in rows], np.uint8)
        ((y, x),) = np.argwhere(self._map == HERO).tolist()
        self._first = Hero(x, y, has_key=False)
        self._map[y, x] = FLOOR
        self._map_without_key = np.where(self._map == KEY, FLOOR, self._map)
        self._key_reward = float(key_reward)
        self._walls_block = corridor

    def _start(self) -> Hero:
        return self._first

    def _move(self, action: int) -> tuple[Hero, float, bool]:
        x, y, has_key = self._state
        dx, dy = self._moves[action]
        hero, cell = Hero(x + dx, y + dy, has_key), self._map[y + dy, x + dx]
        if cell == WALL:
            return (self._state, 0.0, False) if self._walls_block else (hero, -1.0, True)
        if cell == KEY and not has_key:
            return hero._replace(has_key=True), self._key_reward, False
        if cell == DOOR and has_key:
            return hero, 1.0, True
        return hero, 0.0, False

    def _cells(self) -> np.ndarray:
        x, y, has_key = self._state
        cells = (self._map_without_key if has_key else self._map).copy()
        cells[y, x] = HERO
        return cells


def register() -> None:
    def add(name: str, map_name: str, cap: int, **options: bool) -> None:
        kwargs = {"map_name": map_name, **options}
        gym.register(f"GE_{name}", f"{__name__}:KeyDoor", max_episode_steps=cap, kwargs=kwargs)

    for version in range(4):
        add(f"MazeKeyDoor-v{version}", f"maze{version}", 200)
    add("MazeKeyDoorR-v0", "maze_r", 200)
    add("MazeKeyDoorL-v0", "maze_l", 200)
    add("PathKeyDoor-v0", "corridor", 200, corridor=True)
    add("MazeKeyDoorXL-v0", "maze_xl0", 1500, key_reward=True)
    add("MazeKeyDoorXL-v1", "maze_xl1", 1500, key_reward=True)
    for name, map_name, own_cap in (("MKDL", "large", 500), ("MKDXL", "extra_large", 1000)):
        add(f"{name}-v0", map_name, own_cap)
        add(f"{name}-v1", map_name, own_cap, key_reward=True)
        for cap in (100, 200, 300, 400, 500, 1000):
            add(f"{name}{cap}-v0", map_name, cap)
