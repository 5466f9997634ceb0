"""The games of two players themselves: ours, PettingZoo's, and their symmetries."""

import sys

import gymnasium as gym
import numpy as np
import pytest

from common.config import TwoPlayerConfig
from common.envs.check import check_game
from common.envs.factory import game_of
from common.envs.playthrough import Playthrough
from common.envs.simulator import check_simulator, make_simulator
from common.envs.symmetries import check_symmetries, find_symmetries
from common.errors import UsageError
from common.play import random_policy


def make(env, **kwargs):
    return game_of(TwoPlayerConfig(env=env, env_kwargs=kwargs, players=2))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("TicTacToe-v0", "tictactoe_v3"), ("ConnectFour-v0", "classic/connect_four-v3")],
)
def test_our_games_play_as_pettingzoos_do(ours, theirs):
    rng = np.random.default_rng(0)
    plays, results = [Playthrough(make(name), rng) for name in (ours, theirs)], set()
    for _ in range(150):
        for play in plays:
            play.start()
        while not plays[0].over:
            assert np.array_equal(*(play.mask for play in plays))
            action = random_policy(plays[0], rng)
            first, second = (play.step(action) for play in plays)
            assert np.array_equal(first.frame, second.frame)
            assert (first[1:3], plays[0].player) == (second[1:3], plays[1].player)
        results.add(plays[0].score)
    assert results >= {-1, 1}


def test_tic_tac_toe_has_its_known_number_of_positions():
    env, seen = gym.make("TicTacToe-v0").unwrapped, {}
    waiting = [(env.reset()[1]["action_mask"], env.snapshot())]
    for mask, state in waiting:
        for action in np.flatnonzero(mask):
            env.restore(state)
            _, reward, is_over, _, info = env.step(action)
            if env.snapshot() not in seen and not is_over:
                waiting.append((info["action_mask"], env.snapshot()))
            seen[env.snapshot()] = is_over, reward
    assert len(seen) + 1 == 5478
    assert [list(seen.values()).count((True, reward)) for reward in (1, 0)] == [942, 16]


def test_a_board_is_drawn_and_written_as_it_stands():
    games = [gym.make("ConnectFour-v0", render_mode=mode) for mode in ("ansi", "rgb_array")]
    for game in games:
        game.reset()
        for action in (3, 3, 0):
            game.step(action)
    text, picture = (game.render() for game in games)
    assert text.splitlines()[3:] == [". . . 3 . . .", "0 . . O . . .", "X 1 2 X 4 5 6"]
    red, yellow = picture[-32, 32], picture[-96, 3 * 64 + 32]
    assert red[0] > 200 > red[1] and min(yellow[:2]) > 200 > yellow[2]


@pytest.mark.parametrize(
    "name", ["connect_four_v3", "pettingzoo.classic:tictactoe_v3", "pettingzoo.classic.go_v6"]
)
def test_a_game_of_pettingzoos_is_restored_with_its_board(name):
    kwargs = {"board_size": 5} if "go" in name else {}
    check_game(lambda: make(name, **kwargs))
    check_simulator(lambda: make(name, **kwargs))
    real, simulator = make(name, **kwargs), make_simulator(make(name, **kwargs))
    real.reset(0)
    real.step(1)
    outcome, _ = simulator.step(simulator.capture(real), 2, [0])
    assert outcome.frame.sum() >= 2 and outcome.matches(real.step(2))


def test_a_missing_game_or_package_is_named(monkeypatch):
    with pytest.raises(UsageError, match=r"no classic game .* it has .*connect_four_v3"):
        make("connect_five_v3")
    monkeypatch.setitem(sys.modules, "pettingzoo", None)
    with pytest.raises(UsageError, match="EXTRAS=pettingzoo"):
        make("connect_four_v3")


@pytest.mark.parametrize(("name", "count"), [("TicTacToe-v0", 8), ("ConnectFour-v0", 2)])
def test_a_symmetry_moves_boards_and_policies_alike(name, count):
    check_symmetries(lambda: make(name))
    game = make(name)
    symmetries, which = find_symmetries(game), np.arange(count)
    assert len(symmetries.actions) == count
    game.reset(0)
    frames = symmetries.frames(np.tile(game.step(1).frame, (count, 1)), which)
    actions = symmetries.policies(np.eye(game.num_actions)[[1] * count], which).argmax(axis=1)
    for frame, action in zip(frames, actions, strict=True):
        game.reset(0)
        assert np.array_equal(game.step(action).frame, frame)


def test_a_false_symmetry_and_a_wrong_player_are_refused():
    with pytest.raises(UsageError, match="does not lead to the mirrored board"):
        check_symmetries(lambda: make("tests.boards:upside_down"))
    with pytest.raises(UsageError, match="must be 0 or 1 until the game ends, got -1"):
        check_game(lambda: make("tests.boards:Misnumbered"))
    with pytest.raises(UsageError, match=r"so reset\(\) must give it too"):
        check_game(lambda: game_of(TwoPlayerConfig(env="tests.boards:Late")))
