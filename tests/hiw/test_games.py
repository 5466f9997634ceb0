import collections
import functools

import cv2
import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from common.envs.game import Outcome
from hiw.config import Config
from hiw.environment import make_game
from hiw.features import Tiles, dynamic_atoms, to_atoms
from hiw.planning.atoms import atoms_in


@functools.cache
def explore(env_id):
    """Plain breadth-first search: the steps to each living state, and to the win."""
    env = gym.make(env_id).unwrapped
    env.reset()
    steps, queue, win = {env.snapshot(): 0}, collections.deque([env.snapshot()]), None
    while queue:
        state = queue.popleft()
        for action in range(env.action_space.n):
            env.restore(state)
            _, reward, terminated, _, _ = env.step(action)
            if terminated and reward == 1:
                win = win or steps[state] + 1
            elif not terminated and env.snapshot() not in steps:
                steps[env.snapshot()] = steps[state] + 1
                queue.append(env.snapshot())
    return steps, win


@pytest.mark.parametrize(
    ("name", "cap", "walls", "to_key", "to_end", "states"),
    [
        ("MazeKeyDoor-v0", 200, 36, 14, 21, 126),
        ("MazeKeyDoor-v1", 200, 40, 14, 21, 118),
        ("MazeKeyDoor-v2", 200, 43, 14, 21, 112),
        ("MazeKeyDoor-v3", 200, 46, 14, 27, 106),
        ("MazeKeyDoorR-v0", 200, 46, 12, 25, 106),
        ("MazeKeyDoorL-v0", 200, 46, 7, 15, 106),
        ("PathKeyDoor-v0", 200, 22, 6, 13, 14),
        ("MKDL-v0", 500, 108, 21, 36, 582),
        ("MKDL300-v0", 300, 108, 21, 36, 582),
        ("MKDXL-v0", 1000, 219, 37, 62, 1608),
        ("MazeKeyDoorXL-v0", 1500, 222, 43, 99, 1538),
        ("MazeKeyDoorXL-v1", 1500, 223, 44, 100, 1600),
    ],
)
def test_maps_match_the_authors(name, cap, walls, to_key, to_end, states):
    env = gym.make(f"GE_{name}")
    steps, win = explore(f"GE_{name}")
    assert env.spec.max_episode_steps == cap
    assert (env.reset()[1]["basic_features"] == 1).sum() == walls
    assert min(n for state, n in steps.items() if state.has_key) == to_key
    assert (win, len(steps)) == (to_end, states)


@pytest.mark.parametrize(("env_id", "reward"), [("GE_MKDL-v0", 0), ("GE_MKDL-v1", 1)])
def test_the_key_pays_once_where_it_pays(env_id, reward):
    env = gym.make(env_id).unwrapped
    env.reset()
    env.restore(env.snapshot()._replace(x=12, y=15))
    assert [env.step(action)[1] for action in (2, 4, 2)] == [reward, 0, 0]


def test_a_wall_costs_one_and_ends_the_game():
    env = gym.make("GE_MazeKeyDoor-v0")
    env.reset()
    assert env.step(4)[1:3] == (-1, True)


def test_gymnasium_accepts_the_game():
    check_env(gym.make("GE_MazeKeyDoor-v2").unwrapped)


def tile_classes(env_id, size):
    game = make_game(Config(env=env_id))
    tiles, classes = Tiles(game, size, size, 256), collections.defaultdict(list)
    for state in explore(env_id)[0]:
        game.env.restore(state)
        classes[tiles.atoms(game.step(0))].append(state.has_key)
    return list(classes.values())


def test_default_tiles_detect_the_key_on_the_large_map():
    classes = sorted((len(keys), set(keys)) for keys in tile_classes("GE_MKDL-v0", 2))
    assert classes == [(1, {False}), (290, {False}), (291, {True})]
    assert [len(tile_classes("GE_MKDL-v0", size)) for size in (3, 4)] == [18, 33]


def test_the_extra_large_map_needs_finer_tiles():
    coarse, middle, fine = (tile_classes("GE_MKDXL-v0", size) for size in (2, 3, 4))
    assert max(map(len, coarse)) == 1607
    assert any(len(set(keys)) == 2 for keys in middle)
    assert len(fine) == 20 and all(len(set(keys)) == 1 for keys in fine)


@pytest.mark.parametrize(
    ("env", "expected"),
    [("GE_MKDL-v0", [47, 36, 48, 40]), ("BreakoutNoFrameskip-v4", [72, 70, 12, 13])],
)
def test_first_tiles(env, expected):
    game = make_game(Config(env=env))
    assert Tiles(game, 2, 2, 256)(game.reset(0)).ravel().tolist() == expected


@given(st.integers(1, 12), st.integers(1, 12), st.sampled_from([2, 8, 32, 256]))
def test_tiles_are_opencvs_area_average(rows, columns, levels):
    grey = np.random.default_rng(rows).integers(256, size=(24, 30), dtype=np.uint8)
    game = make_game(Config(env="tests.games:ShowsGrey-v0"))
    tiles = Tiles(game, rows, columns, levels)(Outcome(grey[..., None], 0, False, False, {}))
    mean = cv2.resize(grey.astype(float), (columns, rows), interpolation=cv2.INTER_AREA)
    low, high = (np.rint(mean + slack) * (levels - 1) // 255 for slack in (-1e-3, 1e-3))
    assert ((low <= tiles) & (tiles <= high)).all()


def test_inactive_units_are_atoms_too():
    hidden = np.array([0.0, 2.5, 0.0], np.float32)
    assert atoms_in(dynamic_atoms(hidden)) == [0, 2, 3 + 1]
    assert atoms_in(to_atoms(np.array([[255, 0]], np.uint8))) == [1, 255 * 2]


def test_six_moves_build_the_first_competition_tower():
    env = gym.make("PDDL_Blocks_4_0-v0")
    env.reset()
    assert [env.step(a)[1:3] for a in (1, 0, 2, 0, 3, 0)] == [(0, False)] * 5 + [(1, True)]
    assert explore("PDDL_Blocks_4_0-v0")[1] == 6


def test_blocks_has_the_states_that_counting_gives():
    # 73 ways to stack four blocks, 13 for three with one in the hand; less the goal.
    assert len(explore("PDDL_Blocks_4_1-v0")[0]) == 73 + 4 * 13 - 1


def test_blocks_are_drawn_in_their_bottom_blocks_column():
    env = gym.make("PDDL_Blocks8_4_2-v0")  # a | bc | d
    env.reset()
    assert env.step(7)[1] == 0  # A padding action does nothing.
    cells = env.step(0)[4]["basic_features"]
    assert cells.shape == (9, 9) and cells[0, 8] == 1
    assert cells[-2:, :4].tolist() == [[0, 3, 0, 0], [0, 2, 0, 4]]
    assert (env.step(2)[4]["basic_features"] == cells).all()  # a cannot go on c's empty column.


def test_a_random_goal_is_drawn_at_each_reset():
    env = gym.make("PDDL_Blocks_RandomColumn3-v0").unwrapped
    assert len({env.reset(seed=seed) and env.snapshot().goal for seed in range(60)}) == 6


def test_every_registered_game_starts():
    ids = [name for name in gym.registry if name.startswith(("GE_", "PDDL_"))]
    assert {"PDDL_Blocks8_8_2-v0", "PDDL_Blocks_FixedColumn10_9-v0", "GE_MKDXL1000-v0"} < set(ids)
    for name in ids:
        game = make_game(Config(env=name))
        assert game.reset(0).frame.shape == game.step(game.num_actions - 1).frame.shape
