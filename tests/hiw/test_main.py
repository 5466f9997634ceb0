"""The program, through its Python API and its command line."""

import dataclasses
import json
import os
import re
import shutil
import signal
import subprocess
import sys

import imageio_ffmpeg
import numpy as np
import psutil
import pytest

import hiw.main
from common.errors import RunError, UsageError
from common.inference.export import Exporter
from hiw.actor import Actor
from hiw.agent import Agent
from hiw.config import Config
from hiw.environment import make_game
from hiw.learner import Learner
from hiw.main import main
from hiw.network import build_network
from tests import runs
from tests.runs import assert_same_run, column, rows

SMALL = {"batch_size": 4, "replay_min_transitions": 4, "model_dense_units": 16}
LINE = SMALL | {"env": "tests.games:Line-v0", "max_episode_steps": 12, "interactions_budget": 6}
BREAKOUT = SMALL | {
    "env": "BreakoutNoFrameskip-v4",
    "max_episode_steps": 25,
    "interactions_budget": 8,
    "replay_capacity": 40,
    "max_interactions": 700,
    "eval_every_interactions": 300,
}
MAZE = BREAKOUT | {"env": "GE_MazeKeyDoor-v2", "max_interactions": 3000}


def train(folder, settings, **more):
    return main(Config(run_dir=folder, **settings | more))


@pytest.fixture(scope="module")
def breakout(tmp_path_factory):
    return train(tmp_path_factory.mktemp("breakout"), BREAKOUT, debug=True)


def test_every_statistic_is_logged(breakout):
    per_step = """nodes_after_plan nodes_after_execution generated_nodes discarded_nodes delta_nodes
        interactions_per_step time_plan time_execute_action time_learn time_step steps_per_sec
        interactions_per_sec n_abstract_states_so_far n_abstract_states_in_tree
        n_abstract_nodes_in_tree avg_nodes_per_abstract_node loss cross_entropy_loss
        regularization_loss global_gradients_norm value_loss td_error"""
    per_episode = """step seconds episodes episode_return episode_length memory_usage dataset_size
        return_init_state value_init_state value_init_state_error reward_found actions_explored
        env_steps simulator_calls"""
    episodes = rows(breakout, "episode_return")
    assert set(episodes[-1]) == set(f"{per_step} {per_episode}".split())
    assert "loss" not in episodes[0] and "loss" in episodes[1]  # Warm-up.
    assert len(rows(breakout, "eval_return")) == 2 + 1  # And the last.
    generated = sum(row["generated_nodes"] * row["episode_length"] + 1 for row in episodes)
    assert episodes[-1]["step"] == pytest.approx(generated)


def test_the_weights_load_in_plain_keras(breakout):
    config = Config(**BREAKOUT)
    model = build_network(config, make_game(config).spec, 4)
    untrained = model.get_weights()
    model.load_weights(breakout / "model.weights.h5")
    assert not any(map(np.array_equal, untrained, model.get_weights(), strict=True))
    record = json.loads((breakout / "config.json").read_text())
    assert (record["program"], record["format_version"], record["batch_size"]) == ("hiw.main", 1, 4)


def test_overlapping_the_learner_changes_no_number(breakout, tmp_path, monkeypatch):
    """The reference makes each update only once its step has been planned and taken."""
    start, finish = Learner.start_update, Learner.finish_update
    monkeypatch.setattr(hiw.main, "UPDATE_LEAD", 0)
    monkeypatch.setattr(Learner, "start_update", lambda self: None)
    monkeypatch.setattr(Learner, "finish_update", lambda self: start(self) or finish(self))
    assert_same_run(train(tmp_path, BREAKOUT, debug=True), breakout)


@pytest.mark.parametrize(
    ("settings", "period"),
    [
        (BREAKOUT | {"preset": "fast", "high_level_width": None}, 41),
        (LINE | {"env": "FrozenLake-v1", "max_interactions": 300}, 19),
        (LINE | {"env": "CartPole-v1", "max_interactions": 300, "workers": 2}, 23),
    ],
    ids=["atari", "stochastic", "workers"],
)
def test_a_run_resumes_exactly_from_the_middle_of_an_episode(
    tmp_path, monkeypatch, settings, period
):
    reference = train(tmp_path / "whole", settings)
    runs.interrupt_every(monkeypatch, Agent, period)
    folder, stops = tmp_path / "0", 0
    while True:
        try:
            train(folder, settings)
            break
        except KeyboardInterrupt:
            stops += 1
            folder = folder.rename(tmp_path / str(stops))
    assert stops >= 2
    assert_same_run(folder, reference)


def test_the_seed_fixes_the_run_and_evaluation_leaves_it_alone(tmp_path):
    settings = LINE | {"max_interactions": 300}
    first = train(tmp_path / "a", settings, eval_episodes=0)
    evaluated = train(tmp_path / "b", settings, eval_every_interactions=50)
    other = train(tmp_path / "c", settings, seed=1)
    assert runs.weights(first) == runs.weights(evaluated) != runs.weights(other)
    assert column(first, "loss") == column(evaluated, "loss")
    assert len(rows(evaluated, "eval_return")) >= 6


@pytest.mark.slow
def test_signals_and_kills_of_a_job_with_workers_leave_the_same_run(tmp_path):
    settings = MAZE | {"workers": 2, "save_every_interactions": 150}
    reference = train(tmp_path / "whole", settings, max_interactions=1)
    train(reference, settings)
    folder = tmp_path / "broken"
    folder.mkdir()
    shutil.copy(reference / "config.json", folder)  # Pins the thread count to this process's.
    for number in (signal.SIGINT, signal.SIGKILL, signal.SIGTERM):
        seen = len(rows(folder))
        process = runs.launch("hiw.main", run_dir=folder, **settings)
        runs.wait_until(lambda seen=seen: len(rows(folder)) > seen + 1, process)
        children = psutil.Process(process.pid).children()
        if number == signal.SIGKILL:
            runs.wait_until((folder / "checkpoints/.partial.h5").exists, process, pause=0)
            process.kill()
        else:
            os.killpg(process.pid, number)
        _, errors = process.communicate()
        if number != signal.SIGKILL:
            assert process.returncode == 128 + number
            assert re.fullmatch(r"Stopped and saved at .*\n", errors)
        assert_gone(children)
    assert_same_run(train(folder, settings), reference)


def assert_gone(processes):
    def is_alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    runs.wait_until(lambda: not any(map(is_alive, processes)), seconds=10)


@pytest.mark.parametrize(
    ("fault", "workers", "message"),
    [("nan_at", 1, "NaN reward on move 3"), ("raise_at", 2, "worker . failed: .*ZeroDivision")],
)
def test_a_failing_game_stops_the_run_and_keeps_its_checkpoint(
    tmp_path, monkeypatch, fault, workers, message
):
    switch = tmp_path / "switch"
    settings = LINE | {"env_kwargs": {fault: 3, "fault_switch": str(switch)}, "workers": workers}
    folder = train(tmp_path / "run", settings, max_interactions=100)
    with monkeypatch.context() as patch, pytest.raises(RunError, match=message):
        patch.setattr("common.run.console.Progress.update", lambda *_: switch.touch())
        train(folder, settings, max_interactions=400)
    assert not runs.workers_of(os.getpid())
    switch.unlink()
    train(folder, settings, max_interactions=400)
    assert_same_run(folder, train(tmp_path / "whole", settings, max_interactions=400))


def test_divergence_is_named_and_never_saved(tmp_path):
    with pytest.raises(RunError, match=r"at step \d+: .* is (NaN|infinite)"):
        train(tmp_path, LINE, learning_rate=1e30, save_every_interactions=1)
    assert all(
        np.isfinite(np.frombuffer(w, np.float32)).all() for w in runs.weights(tmp_path).values()
    )


def test_there_is_one_update_for_each_step_of_any_actor(tmp_path):
    config = Config(workers=3, **LINE)
    agent = Agent(config, make_game(config), lead=0)
    try:
        steps_after_warm_up = 0
        for _ in range(100):
            steps_after_warm_up += len(agent.learner.replay) >= 4
            agent.advance()
        assert agent.get_state()["learner"]["updates"] == steps_after_warm_up > 50
    finally:
        agent.close()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"env": "BreakoutNoFrameSkip-v4"}, "did you mean BreakoutNoFrameskip-v4"),
        ({"env": "Pendulum-v1"}, "continuous actions"),
        ({"discount_factor": "nan"}, "--discount_factor"),
        ({"batch_size": 20_000}, "--replay_capacity"),
        ({"env": "tests.games:OpenFile-v0"}, "cannot be restored"),
        ({"env": "ALE/Breakout-v5"}, "--env=BreakoutNoFrameskip-v4"),
        ({"run_dir": "/dev/null/run"}, "cannot write to"),
        ({"workers": 2, "ray_address": "local"}, "Ray|HOST:PORT"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(tmp_path, settings, message):
    result = runs.execute("hiw.main", **{"run_dir": tmp_path / "a" / "run", **settings})
    assert (result.returncode, result.stdout) == (2, "")
    assert re.fullmatch(f"error: .*({message}).*\n", result.stderr)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"env": "BreakoutNoFrameskip-v4", "features": "BASIC"}, "grid game"),
        ({"high_level_planner": "RolloutIW"}, "--high_level_planner"),
        ({"compute_value": False}, "--use_value"),
        ({"low_level_width": 5}, "too many tuples"),
        ({"replay_capacity": 1e9}, "GB"),
        ({"env": "CartPole-v1", "render": True}, "not images"),
    ],
)
def test_impossible_settings_are_refused_before_training(tmp_path, settings, message):
    with pytest.raises(UsageError, match=message):
        train(tmp_path / "run", settings)
    assert not list(tmp_path.iterdir())


def test_presets_are_the_papers_variants():
    def changes(preset):
        default, other = map(dataclasses.asdict, (Config(), Config(preset=preset)))
        return {k: v for k, v in other.items() if v != default[k] and k != "preset"}

    assert changes("pi_hiw") == {}
    assert changes("pi_iw_plus") == {"hierarchical": False}
    assert set(changes("pi_iw")) == {
        "hierarchical",
        "compute_value",
        "use_value",
        "tree_policy_counts_temp",
    }
    assert changes("atari")["high_level_width"] is None


def test_the_summary_names_the_cap():
    def summary(**settings):
        return make_game(Config(**settings)).summary()[1]

    assert "at 1,200 steps" in summary(env="PongNoFrameskip-v4") == summary(preset="atari")
    assert "in place of the game's own 500" in summary()
    assert "the game's own limit of 3 steps" in summary(env="tests.games:LimitedLine-v0")
    assert "shared cap of 27,000" in summary(env="tests.games:Line-v0")


@pytest.mark.parametrize("env", ["BreakoutNoFrameskip-v4", "GE_MKDL-v0"])
def test_a_video_has_a_frame_for_each_step(tmp_path, env):
    train(tmp_path, BREAKOUT, env=env, render=True, max_interactions=1, max_episode_steps=9)
    (video,) = (tmp_path / "videos").iterdir()
    _, *frames = imageio_ffmpeg.read_frames(video)
    assert len(frames) == column(tmp_path, "episode_length")[0] == 9
    assert len(set(frames)) == 9


def test_episodes_at_one_level_are_filmed_without_tiles(tmp_path):
    maze = {"env": "GE_MazeKeyDoor-v2", "render": True, "max_episode_steps": 2}
    config = Config(run_dir=tmp_path, flat_after_reward=True, **maze)
    game = make_game(config)
    exporter = Exporter(build_network(config, game.spec, game.num_actions))
    actor, weights = Actor(config, exporter.layout), exporter.arrays()
    for rewarded in (False, True):
        actor.set_state(weights, actor.get_state() | {"history": (int(rewarded), rewarded)})
        while not actor.step(weights, warm_up=True)["experience"]:
            pass
    videos = sorted((tmp_path / "videos").iterdir())
    widths = [next(imageio_ffmpeg.read_frames(video))["size"][0] for video in videos]
    assert widths[1] == widths[0] * 2 / 3


def test_actors_do_not_import_tensorflow():
    code = "import sys, hiw.main, hiw.actor; sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=runs.ROOT).returncode == 0
