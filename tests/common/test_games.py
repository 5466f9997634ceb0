import cv2
import gymnasium as gym
import numpy as np
import pytest

from common.envs.atari import AtariOptions
from common.envs.game import make_game
from common.envs.simulator import check_simulator, make_simulator
from common.errors import RunError, UsageError

DETERMINISTIC = {"frameskip": 1, "repeat_action_probability": 0}


def make(name, skip=15, **kwargs):
    return make_game(name, kwargs, AtariOptions(frame_skip=skip, for_planning=True))


@pytest.mark.parametrize(
    ("name", "shape", "dtype"),
    [
        ("Int", (5,), np.float32),
        ("Dict", (5,), np.float32),
        ("Table", (12,), np.float32),
        ("Grey", (24, 30, 1), np.uint8),
        ("FloatImage", (28, 28, 3), np.float32),
        ("Large", (84, 84, 3), np.uint8),
    ],
)
def test_any_space_becomes_an_image_or_a_vector(name, shape, dtype):
    game = make(f"tests.games:Shows{name}-v0")
    frame = game.reset(0).frame
    assert (frame.shape, frame.dtype) == (game.spec.shape, game.spec.dtype) == (shape, dtype)


@pytest.mark.parametrize(
    ("name", "kwargs", "message"),
    [
        ("Breakout", {}, "use --env=BreakoutNoFrameskip-v4"),
        ("PongDeterministic-v4", {}, "did you mean PongNoFrameskip-v4"),
        ("cartpole-v1", {}, "did you mean CartPole-v1"),
        ("absent_module:Game-v0", {}, "cannot import 'absent_module'"),
        ("Pendulum-v1", {}, "continuous actions"),
        ("tests.games:ShowsSequence-v0", {}, "Sequence"),
        ("CartPole-v1", {"colour": 1}, "colour"),
        ("ALE/MsPacman-v5", {}, "sticky actions.*--env=MsPacmanNoFrameskip-v4"),
        ("BreakoutNoFrameskip-v0", {}, "sticky actions.*--env=BreakoutNoFrameskip-v4"),
        ("Breakout-v4", {}, "own frame skip.*--env=BreakoutNoFrameskip-v4"),
        ("ALE/Tetris-v5", {}, "--env_kwargs"),
    ],
)
def test_unusable_games_are_refused_with_a_remedy(name, kwargs, message):
    with pytest.raises(UsageError, match=message):
        make(name, **kwargs)


def test_a_nan_from_the_game_is_named():
    game = make("tests.games:Line-v0", nan_at=1)
    game.reset(0)
    with pytest.raises(RunError, match="NaN reward on move 1"):
        game.step(0)


def test_atari_equals_stock_gymnasium_at_the_same_skip():
    game = make("SeaquestNoFrameskip-v4")
    stock = gym.make("SeaquestNoFrameskip-v4", frameskip=15, obs_type="grayscale")
    for episode in range(2):
        game.reset(episode), stock.reset(seed=episode)
        for action in np.random.default_rng(episode).integers(18, size=30).tolist():
            ours, (screen, reward, *_, info) = game.step(action), stock.step(action)
            assert np.array_equal(ours.frame[..., 0], cv2.resize(screen, (84, 84)))
            assert (ours.reward, ours.info["lives"]) == (reward, info["lives"])
    assert game.env._ale.getEpisodeFrameNumber() == 30 * 15


@pytest.mark.parametrize(
    ("name", "kwargs"),
    [
        ("CartPole-v1", {}),
        ("FrozenLake-v1", {}),
        ("tests.games:Coin-v0", {"source": "python"}),
        ("tests.games:Coin-v0", {"source": "global"}),
        ("tests.games:NativeCoin-v0", {}),
        ("Taxi-v4", {"is_rainy": True, "fickle_passenger": True}),
        ("QbertNoFrameskip-v4", {"skip": 1}),
        ("AmidarNoFrameskip-v4", {"skip": 2}),
        ("ALE/Tetris-v5", DETERMINISTIC),
    ],
)
def test_restorable_games_pass_the_check_and_repeat_a_step(name, kwargs):
    check_simulator(lambda: make(name, **kwargs))
    real, simulator = make(name, **kwargs), make_simulator(make(name, **kwargs))
    real.reset(0)
    start = simulator.capture(real)
    first, later = simulator.step(start, 1, [5])
    simulator.step(later, 0, [6])
    assert simulator.step(start, 1, [5])[0].matches(first)


@pytest.mark.parametrize(
    ("name", "kwargs"),
    [("OpenFile", {}), ("Forgetful", {}), ("HalfSnapshot", {})],
)
def test_a_game_that_cannot_be_restored_is_refused(name, kwargs):
    with pytest.raises(UsageError, match="cannot be restored"):
        check_simulator(lambda: make(f"tests.games:{name}-v0", **kwargs))


def test_simulating_leaves_the_real_game_its_clock_and_its_noise():
    planned, untouched, copy = (make("tests.games:Coin-v0", max_episode_steps=10) for _ in range(3))
    simulator = make_simulator(copy)
    planned.reset(3), untouched.reset(3)
    for move in range(10):
        start = simulator.capture(planned)
        guesses = [simulator.step(start, 0, [i])[0] for i in range(50)]
        assert {guess.reward for guess in guesses} == {-1, 1}
        assert {guess.truncated for guess in guesses} == {move == 9}
        assert planned.step(0).matches(untouched.step(0))
