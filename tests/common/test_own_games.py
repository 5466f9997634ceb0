"""On a stranger's game a program is right by default, or says in one line why it cannot be."""

import functools
import json
import os
import random
import subprocess
import sys

import gymnasium as gym
import imageio_ffmpeg
import numpy as np
import pytest

from common import evaluate
from common.envs.atari import AtariOptions
from common.envs.check import check_game
from common.envs.game import make_game
from common.envs.observations import FrameEncoder, ObservationSpec
from common.envs.simulator import check_simulator
from common.envs.snapshots import find_snapshots
from common.errors import UsageError
from common.learning.replay import FrameStore
from common.machine import limits
from common.play import Player
from doublegum import environment as doublegum
from hiw.features import Tiles
from muzero.config import Config as MuZeroConfig
from temporl.config import Config as TempoRLConfig
from tests import runs, strangers
from tests.programs import PROGRAMS

PICTURE = "tests.strangers:StrangePicture-v0"


def on(name, game, **kwargs):
    """Settings that put a program on one of the games, with the kind of spaces that it needs."""
    own = PROGRAMS[name].settings.get("env_kwargs", {})
    return {"env": f"tests.strangers:{game}", "env_kwargs": own | kwargs}


def slow_but(*quick):
    cases = [pytest.param(n, marks=() if n in quick else pytest.mark.slow) for n in PROGRAMS]
    return pytest.mark.parametrize("name", cases)


@pytest.mark.parametrize(
    ("game", "kwargs", "message"),
    [
        ("Seedless", {}, "reset.. takes no seed"),
        ("BareReset", {}, r"must return \(observation, info\)"),
        ("FourValues", {}, "returns 4 values"),
        ("TooWide", {}, r"not in its space.*shape is \(2,\)"),
        ("PastTheTable", {}, "not in its space, Discrete.4.: it holds int64 from -1"),
        ("TwoRewards", {}, "reward of step.. must be one number"),
        ("Picture", {"high": 255, "lit": 0.7, "shown": "float32"}, "not in its space"),
        ("Picture", {"high": 255, "lit": 1, "shown": "float32"}, "not in its space"),
        ("Picture", {"dtype": "float32", "lit": 255}, "not in its space"),
        ("Buggy", {}, r"raised KeyError: 'rung' \(.*strangers.py, line \d+\)"),
        ("TwoPlayers", {}, "two players|to_play.. must be 0 or 1"),
        ("Huge", {}, "the limit is 10,000,000"),
    ],
)
@pytest.mark.parametrize("name", ["hiw", "particles", "temporl", "muzero", "doublegum"])
def test_a_breach_is_named_before_anything_is_written(tmp_path, name, game, kwargs, message):
    with pytest.raises(UsageError, match=message) as caught:
        PROGRAMS[name].train(tmp_path / "run", **on(name, game, **kwargs))
    assert "snapshot" not in str(caught.value) and not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_program_checks_its_game(tmp_path, name):
    with pytest.raises(UsageError, match="returns 4 values"):
        PROGRAMS[name].train(tmp_path, **on(name, "FourValues"))


@slow_but("particles", "tabular")
def test_a_reward_in_an_array_is_its_one_number(tmp_path, name):
    boxed, plain = (
        PROGRAMS[name].train(tmp_path / game, **on(name, f"Strange{game}-v0"))
        for game in ("BoxedReward", "Ladder")
    )
    runs.assert_same_run(boxed, plain)
    for row in runs.rows(plain, "episode_return"):
        assert row["is_success"] == row["episode_return"] and "note" not in row


def test_a_part_of_no_fixed_size_is_left_out_by_name():
    game = check_game(lambda: make_game("tests.strangers:StrangeWorded-v0", {}))
    assert game.reset(0).frame.tolist() == [1, 0, 0, 0]
    assert game.describe().endswith("no fixed size: hint")


@pytest.mark.parametrize("side", [32, 200])
@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [(0, 1, "uint8"), (0, 255, "uint8"), (0, 1, "bool"), (0, 255, "float32"), (-9, 7, "int16")],
)
def test_pixels_are_scaled_by_the_bounds_of_their_space(low, high, dtype, side):
    game = make_game(PICTURE, {"low": low, "high": high, "dtype": dtype, "side": side})
    first, second = game.reset(0), game.step(1)
    shares = first.frame / (255 if first.frame.dtype == np.uint8 else 1)
    assert (shares.min(), shares.max(), shares.mean()) == pytest.approx((0, 1, 0.25), abs=1e-6)
    tiles = Tiles(game, 4, 1, 256)
    assert [tiles(seen).ravel().tolist() for seen in (first, second)] == [
        [255, 0, 0, 0],
        [0, 255, 0, 0],
    ]


def test_pictures_within_a_vector_are_scaled_and_other_numbers_are_not():
    space = gym.spaces.Dict(
        a=gym.spaces.Box(0, 9, (1,)), b=gym.spaces.Box(0, 255, (1, 2), np.uint8)
    )
    assert FrameEncoder(space)({"a": [7], "b": [[51, 255]]}) == pytest.approx([7, 0.2, 1])


def test_ataris_habits_apply_to_atari_alone():
    for preset in ({}, {"preset": "atari_small"}):
        own, pong = (MuZeroConfig(env=env, **preset) for env in (PICTURE, "PongNoFrameskip-v4"))
        assert (own.preset, own.clip_rewards, own.min_buffer_length) == ("atari_small", False, 1)
        assert (pong.clip_rewards, pong.min_buffer_length) == (True, 2000)
    own, pong = (TempoRLConfig(env=env, training_steps=2000) for env in (PICTURE, "pong"))
    assert own.learning_starts < own.epsilon_steps < 2000 < pong.learning_starts


def test_the_start_says_when_nothing_will_be_learnt(tmp_path, capsys):
    PROGRAMS["temporl"].train(tmp_path, [lambda row: True], learning_starts=60)
    assert "nothing will be learnt" in capsys.readouterr().err


@slow_but("particles", "tabular")
def test_the_seed_reaches_the_global_generators_and_a_resume_keeps_them(tmp_path, name):
    train = functools.partial(PROGRAMS[name].train, **on(name, "StrangeGlobalDice-v0"))
    rows, before = [], random.getstate()
    whole = train(tmp_path / "whole", [rows.append])
    assert random.getstate() == before
    random.seed(), np.random.seed()
    middle = rows[len(rows) // 2]["step"]
    train(tmp_path / "broken", [lambda row: np.random.rand() and row["step"] >= middle])
    runs.assert_same_run(train(tmp_path / "broken"), whole)
    assert len(set(runs.column(whole, "episode_return"))) > 2


def test_atari_evaluations_begin_differently():
    config = PROGRAMS["doublegum"].config(env="SpaceInvadersNoFrameskip-v4", max_episode_steps=60)
    player, rng = Player(doublegum.make(config, True), lambda *_: 1), np.random.default_rng(0)
    pictures = {player.play(rng) and player.game.env.render().tobytes() for _ in range(4)}
    assert len(pictures) > 1


def test_identical_episodes_are_called_so(tmp_path, capsys):
    PROGRAMS["tabular"].train(tmp_path, **on("tabular", "LongWage-v0"), episodes=2)
    evaluate.main(evaluate.Config(run=tmp_path, trust="tests.strangers", episodes=3))
    last = capsys.readouterr().out.splitlines()[-1]
    assert "identical" in last and "+-" not in last


def test_a_game_that_draws_in_floats_is_seen_in_its_video(tmp_path, monkeypatch):
    monkeypatch.delenv("SDL_VIDEODRIVER", raising=False)
    before, settings = dict(os.environ), on("particles", "StrangeWatercolour-v0")
    folder, video = PROGRAMS["particles"].train(tmp_path / "run", **settings), tmp_path / "a.mp4"
    evaluate.main(evaluate.Config(run=folder, env=settings["env"], episodes=1, video=video))
    _, frame, *_ = imageio_ffmpeg.read_frames(str(video))
    assert np.frombuffer(frame, np.uint8).mean() == pytest.approx(128, abs=3)
    assert dict(os.environ) == before


def test_names_of_games():
    assert make_game("CartPole", {}).step_limit == 500
    assert make_game("tests.strangers:Ladder", {"kind": "table"}).spec.shape == (4,)
    with pytest.raises(UsageError, match="json registered no such id as 'Dice/Roll-v1'"):
        make_game("json:Dice/Roll-v1", {})


def test_a_copy_that_is_a_new_game_is_called_so():
    with pytest.raises(UsageError, match="a copy of it is a new game"):
        check_simulator(lambda: make_game("tests.games:Forgetful-v0", {}))


def test_a_frame_too_small_for_convolutions_is_named():
    with pytest.raises(UsageError, match=r"--obs_shape.*at least 20"):
        MuZeroConfig(env="PongNoFrameskip-v4", obs_shape="18,18,1")


def test_atari_keywords_are_obeyed_or_refused():
    game = make_game("ALE/Pong-v5", {"frameskip": 3}, AtariOptions(frame_skip=4))
    game.reset(0), game.step(0), game.step(0)
    assert game.env._ale.getEpisodeFrameNumber() == 6
    for kwargs in ({"frameskip": [2, 5]}, {"obs_type": "rgb"}, {"render_mode": "human"}):
        with pytest.raises(UsageError, match=next(iter(kwargs))):
            make_game("ALE/Pong-v5", kwargs)


def test_the_taxi_has_quick_snapshots_and_a_slow_copy_is_noticed(capsys):
    assert find_snapshots(make_game("Taxi-v4", {}).env)
    check_simulator(lambda: make_game("tests.strangers:Heavy", {}))
    assert "planning would be far quicker" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("muzero", {"num_cat": 10**8}),
        ("muzero", {"num_actors": 4096, "num_simulations": 10**5}),
        ("uncertainty", {"n_thompson_sample": 10**9}),
        ("doublegum", {"batch_size": 10**6}),
        ("doublegum", {"network": (8192,) * 90}),
        ("doublegum", {"network": (8,) * 500}),
        ("temporl", {"batch_size": 2**16, "hidden_units": (8192,) * 3}),
        ("alphazero", {"n_hidden_layers": 100, "n_hidden_units": 8192}),
        ("hiw", {"interactions_budget": 10**9}),
        ("tabular", {"max_episode_steps": 10**11}),
        ("trpo", {"timesteps_per_batch": 10**7, "num_hidden": 8192}),
        ("td3", {"replay_size": 10**9, "max_timesteps": 10**9}),
    ],
)
def test_a_size_past_its_limit_or_the_jobs_memory_is_refused(tmp_path, monkeypatch, name, settings):
    monkeypatch.setattr(limits, "usable_memory", lambda: 4 * 10**9)
    with pytest.raises(UsageError, match="|".join(settings)):
        PROGRAMS[name].train(tmp_path / "run", **settings)
    assert not list(tmp_path.iterdir())


def test_a_short_run_needs_only_the_part_of_its_replay_that_it_fills(tmp_path):
    assert runs.rows(PROGRAMS["doublegum"].train(tmp_path, replay_size=10**9, max_timesteps=12))


def test_a_stack_of_wide_frames():
    store = FrameStore(ObservationSpec((70,), np.dtype(np.float32), history=3), 9)
    frames = np.random.default_rng(0).random((3, 70), np.float32)
    numbers = [store.add(frame, first=index == 0) for index, frame in enumerate(frames)]
    assert np.array_equal(store.observations(np.array(numbers[-1:]))[0], frames.ravel())


def test_hiw_ends_at_its_length_in_a_game_that_never_does(tmp_path):
    folder = PROGRAMS["hiw"].train(tmp_path, **on("hiw", "Wage"), eval_episodes=0)
    assert json.loads((folder / "config.json").read_text())["saved_step"] < 210


def test_a_game_given_in_python_trains_and_a_lambda_cannot_go_to_workers(tmp_path):
    factory = functools.partial(gym.make, "StrangeLadder-v0")
    folder = PROGRAMS["particles"].train(tmp_path, env=factory, workers=1)
    runs.assert_same_run(
        folder, PROGRAMS["particles"].train(tmp_path / "id", env="StrangeLadder-v0")
    )
    assert evaluate.main(evaluate.Config(run=folder, env=strangers.Ladder, episodes=1))[0].score
    with pytest.raises(UsageError, match="workers cannot import"):
        PROGRAMS["hiw"].config(env=lambda: strangers.Ladder(), workers=2)


def test_each_program_runs_on_a_single_core():
    """In one process, pinned before TensorFlow starts, since starting it takes most of the time."""
    script = """if True:
        import os, tempfile
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        from tests.programs import PROGRAMS
        for program in PROGRAMS.values():
            with tempfile.TemporaryDirectory() as folder:
                program.train(folder)
    """
    result = subprocess.run([sys.executable, "-c", script], cwd=runs.ROOT, capture_output=True)
    assert result.returncode == 0, result.stderr
