"""One fault drill for every training program. Each fault must leave the run of an unbroken one."""

import collections
import errno
import importlib
import itertools
import json
import multiprocessing
import os
import random
import shutil
import signal
import tarfile
import threading

import imageio_ffmpeg
import pytest

from common import evaluate, plot
from common.errors import Interrupted, RunError, UsageError
from common.flags.settings import settings_of
from common.randomness import stream
from common.run import checkpoint, programs, runner
from common.trained import TrainedAgent
from tests import games, runs
from tests.programs import BOX, GAME, PROGRAMS

Reference = collections.namedtuple("Reference", "folder advances returns")
each_program = pytest.mark.parametrize("name", PROGRAMS)
ADVANCE = runner._Run._advance


def slow_but(quick, names=PROGRAMS):
    """All these programs, of which the default tests take only some."""
    cases = [pytest.param(n, marks=() if n in quick else pytest.mark.slow) for n in names]
    return pytest.mark.parametrize("name", cases)


def before_each_advance(patch, act):
    """Calls `act` with the number of the advance, from 1, and the agent."""
    numbers = itertools.count(1)
    patch.setattr(
        runner._Run,
        "_advance",
        lambda run: (act(next(numbers), run._agent), ADVANCE(run)),
    )


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    found = {}

    def train(name):
        if name not in found:
            agents = []
            with pytest.MonkeyPatch.context() as patch:
                before_each_advance(patch, lambda _, agent: agents.append(agent))
                folder = PROGRAMS[name].train(tmp_path_factory.mktemp(name))
            episodes = [agents[0].player().play(stream(5, "evaluation", i)) for i in range(4)]
            found[name] = Reference(folder, len(agents), [e.rewards for e in episodes])
        return found[name]

    return train


def test_the_drill_has_every_program():
    assert {program.module for program in PROGRAMS.values()} == programs.installed().names


@each_program
def test_a_signal_a_second_process_and_a_move(name, unbroken, tmp_path, monkeypatch):
    program, reference, folder = PROGRAMS[name], unbroken(name), tmp_path / "first"

    def disturb(number, _):
        if number == reference.advances // 2 + 1:
            with pytest.raises(UsageError, match="another process"):
                program.train(folder)
            signal.raise_signal(signal.SIGTERM)

    with monkeypatch.context() as patch, pytest.raises(Interrupted):
        before_each_advance(patch, disturb)
        program.train(folder)
    assert not json.loads((folder / "config.json").read_text())["finished"]
    with pytest.raises(UsageError, match=r"--seed=\d+ \(now 77\)"):
        program.train(folder, seed=77)
    runs.assert_same_run(program.train(folder.rename(tmp_path / "moved")), reference.folder)


@slow_but({"hiw", "tabular", "trpo", "alphazero"})
def test_a_full_disk_during_a_save_and_then_a_nan(name, unbroken, tmp_path, monkeypatch):
    program, reference = PROGRAMS[name], unbroken(name)

    def fill_disk(path, state):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "full")

    def disturb(number, _):
        if number == reference.advances // 3:
            patch.setattr(runner, "SAVE_EVERY_SECONDS", 0)
        if number == reference.advances // 3 + 1:
            patch.setattr(checkpoint, "write", fill_disk)

    with monkeypatch.context() as patch, pytest.raises(RunError, match="No space left"):
        before_each_advance(patch, disturb)
        program.train(tmp_path)
    with (
        monkeypatch.context() as patch,
        pytest.raises(RunError, match=r"step \d+: .*NaN.* is kept"),
    ):
        before_each_advance(patch, lambda *_: patch.setattr(games.Awkward, "gives_nan", True))
        program.train(tmp_path)
    runs.assert_same_run(program.train(tmp_path), reference.folder)


def train_until_killed(name, folder, advance, delay):
    def disturb(number, _):
        if number == advance:  # From here on it saves all the time, so a kill often hits a save.
            runner.SAVE_EVERY_SECONDS = 0
            threading.Timer(delay, os.kill, (os.getpid(), signal.SIGKILL)).start()

    before_each_advance(pytest.MonkeyPatch(), disturb)
    PROGRAMS[name].train(folder)
    threading.Event().wait()


@slow_but({"hiw", "tabular"})
def test_a_kill_at_a_random_moment(name, unbroken, tmp_path):
    reference, rng = unbroken(name), random.Random(name)
    context = multiprocessing.get_context("forkserver")  # It imports TensorFlow once for all.
    context.set_forkserver_preload(["keras", "tensorflow_probability", __name__])
    moment = rng.randrange(2, reference.advances - 2), rng.uniform(0.01, 0.06)
    child = context.Process(target=train_until_killed, args=(name, tmp_path, *moment))
    child.start()
    child.join()
    assert child.exitcode == -signal.SIGKILL
    runs.assert_same_run(PROGRAMS[name].train(tmp_path), reference.folder)


@slow_but({"hiw", "particles"}, [n for n in PROGRAMS if hasattr(PROGRAMS[n].config(), "workers")])
def test_a_dead_worker(name, unbroken, tmp_path, monkeypatch):
    program, killed = PROGRAMS[name], []

    def disturb(number, _):
        patch.setattr(runner, "SAVE_EVERY_SECONDS", 0 if number == 3 else 300)
        if number == 4:
            killed.extend(runs.workers_of(os.getpid()))
            killed[-1].kill()

    with monkeypatch.context() as patch, pytest.raises(RunError, match=r"worker \d died.* is kept"):
        before_each_advance(patch, disturb)
        program.train(tmp_path / "broken", workers=2)
    assert len(killed) == 2 and not runs.workers_of(os.getpid())
    is_free = settings_of(type(program.config()))["workers"].may_change
    reference = unbroken(name).folder if is_free else program.train(tmp_path / "whole", workers=2)
    runs.assert_same_run(program.train(tmp_path / "broken", workers=2), reference)


@each_program
def test_bad_flags_and_unfit_games_leave_nothing(name, tmp_path):
    program = PROGRAMS[name]
    faults = [
        ({program.length_flag: 0}, f"--{program.length_flag} must be at least"),
        ({"env": "CartPole-v9", "env_kwargs": {}}, "did you mean CartPole-v"),
        ({"env": "absent:Game-v0"}, "cannot import 'absent'"),
        ({"env_kwargs": {"size": 3}}, "check --env_kwargs"),
        ({"env": "tests.games:ShowsSequence-v0", "env_kwargs": {}}, "Sequence|needs a Box"),
    ]
    floats = [
        k for k, setting in settings_of(type(program.config())).items() if setting.kind is float
    ]
    faults += [({flag: "nan"}, f"--{flag} must be a finite number") for flag in floats]
    if name not in ("trpo", "gpomdp"):  # Which take both kinds of action.
        is_continuous = program.settings.get("env_kwargs") == BOX["env_kwargs"]
        faults.append(
            ({"env_kwargs": {"kind": "vector" if is_continuous else "box"}}, "this program needs")
        )
    for settings, message in faults:
        with pytest.raises(UsageError, match=message):
            program.train(tmp_path / "run", **settings)
        assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "space", ["Dict", pytest.param("Int", marks=pytest.mark.slow), "FloatImage"]
)
@slow_but({"alphazero", "tabular", "trpo"}, [n for n in PROGRAMS if n not in ("ddpg", "td3")])
def test_awkward_observations_are_learnt_from_or_refused_by_name(name, space, tmp_path):
    kwargs = {"max_episode_steps": 4}
    settings = {"env": f"tests.games:Shows{space}-v0", "env_kwargs": kwargs}
    settings |= {"preset": "small"} if name == "muzero" else {}
    is_unfit = (name, space) in {("trpo", "FloatImage"), ("gpomdp", "FloatImage")}
    if is_unfit or (name == "tabular" and space != "Int"):
        with pytest.raises(UsageError, match=r"shows (images|a Dict|a Box)"):
            PROGRAMS[name].train(tmp_path, **settings)
    else:
        assert set(runs.column(PROGRAMS[name].train(tmp_path, **settings), "episode_return")) == {4}


@each_program
def test_a_moved_run_plays_as_its_agent_did_and_is_filmed_and_plotted(name, unbroken, tmp_path):
    reference, video = unbroken(name), tmp_path / "a b" / "play.mp4"
    folder = shutil.copytree(
        reference.folder, tmp_path / "moved", ignore=shutil.ignore_patterns("checkpoints")
    )
    settings = {"run": folder, "env": GAME, "episodes": 4, "seed": 5}
    episodes = evaluate.main(evaluate.Config(video=video, **settings))
    assert [episode.rewards for episode in episodes] == reference.returns
    frames = sum(len(episode.actions) + 1 for episode in episodes)
    assert imageio_ffmpeg.count_frames_and_secs(video)[0] == frames
    (curve,) = plot.main(plot.Config(runs=[folder], metric="eval_return", out=tmp_path / "a.png"))
    if name != "particles":  # Which does not learn, and so has one score.
        assert curve.points[:, 2].tolist() == runs.column(folder, "eval_return")
        agent = TrainedAgent(folder, GAME)
        env = agent.make_env()
        assert env.action_space.contains(agent.act(env.reset(seed=0)[0]))


@each_program
def test_a_folder_of_an_earlier_version_opens_whole_and_goes_on(name, tmp_path):
    with tarfile.open(runs.ROOT / "tests" / "fixtures" / f"{name}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    folder, program = tmp_path / name, PROGRAMS[name]
    rows, weights = runs.rows(folder), runs.weights(folder)
    assert evaluate.main(evaluate.Config(run=folder, env=GAME, episodes=1))[0].actions
    settings = {"run_dir": folder, "env": GAME, program.length_flag: 2 * program.length}
    seen = []
    with pytest.MonkeyPatch.context() as patch:
        before_each_advance(
            patch, lambda number, _: number == 1 and seen.append(runs.weights(folder))
        )
        module = importlib.import_module(program.module)
        module.main(module.Config(**settings))
    assert seen == [weights]  # Written anew from the checkpoint.
    kept = [row for row in rows if "episode_return" in row]
    after = runs.rows(folder, "episode_return")
    assert after[: len(kept)] == kept and len(after) > len(kept) > 0
