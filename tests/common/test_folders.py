"""A run touches only its own files, and takes what is not typed from its config.json."""

import errno
import fcntl
import json
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest

from alphazero import main as alphazero
from common import evaluate, sweep
from common.errors import UsageError
from common.sweeps.cells import make_cells
from hiw.config import Config as HiwConfig
from temporl.tabular import Config, main
from tests import runs
from tests.programs import GAME, PROGRAMS


def train(folder, **settings):
    return main(Config(run_dir=folder, **settings))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def record(folder):
    return json.loads((folder / "config.json").read_text())


def edit_record(folder, **changes):
    (folder / "config.json").write_text(json.dumps(record(folder) | changes))


def stop_at(step):
    return [lambda row: row["step"] >= step]


@pytest.fixture
def good(tmp_path):
    return train(tmp_path / "good", env="lava2", episodes=40, eval_eps=10, no_render=True)


def test_weights_without_a_checkpoint_are_never_trained_over(good, tmp_path):
    copy = shutil.copytree(good, tmp_path / "copy", ignore=shutil.ignore_patterns("check*", "me*"))
    before = contents(copy)
    with pytest.raises(UsageError, match="--load_model="):
        train(copy)
    assert contents(copy) == before


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("tabular", "tensorboard/events.out.tfevents.17.host"),
        ("muzero", "best.weights.h5"),
        ("alphazero", "best_episode.json"),
        ("trpo", "policy.png"),
    ],
)
def test_a_users_files_in_the_way_are_left_alone(tmp_path, name, theirs):
    (tmp_path / theirs).parent.mkdir(exist_ok=True)
    (tmp_path / theirs).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(UsageError, match=r"no config\.json"):
        PROGRAMS[name].train(tmp_path)
    assert contents(tmp_path) == before


def test_files_added_to_a_run_outlast_its_resuming(good, tmp_path):
    mine = [good / "tensorboard/events.out.tfevents.17.host", good / "checkpoints/1.h5"]
    for path in [*mine, outside := tmp_path / "outside"]:
        path.write_text("mine")
    (good / ".partial.json").symlink_to(outside)
    train(good, episodes=50)
    assert [path.read_text() for path in [*mine, outside]] == ["mine"] * 3


def test_what_is_not_typed_comes_from_the_record(good, tmp_path):
    settings = {"env": "lava2", "episodes": 40, "eval_eps": 10, "no_render": True}
    stopped = main(Config(run_dir=tmp_path / "stopped", **settings), stop_at(15))
    assert not record(stopped)["finished"]
    runs.assert_same_run(train(stopped), good)


def test_a_repeated_preset_keeps_the_values_that_the_run_began_with(tmp_path):
    begun = {"program": "hiw.main", "format_version": 1, "threads": 1, "preset": "fast"}
    (tmp_path / "config.json").write_text(json.dumps(begun | {"learning_rate": 0.123}))
    assert HiwConfig(run_dir=tmp_path, preset="fast").learning_rate == 0.123


def test_a_length_that_is_already_passed_rewrites_nothing(good):
    stopped = main(Config(run_dir=good, episodes=10**7), stop_at(60))
    before = contents(stopped)
    train(stopped, episodes=20)
    assert contents(stopped) == before


def test_a_module_is_remembered_in_its_own_folder_and_not_in_a_copy(tmp_path):
    folder = PROGRAMS["tabular"].train(tmp_path / "own")
    assert Config(run_dir=folder.rename(tmp_path / "moved")).env == GAME
    with pytest.raises(UsageError, match=f"repeat --env={GAME}"):
        Config(run_dir=shutil.copytree(tmp_path / "moved", tmp_path / "copy"))
    edit_record(tmp_path / "moved", env="planted:Game-v0")
    with pytest.raises(UsageError, match="repeat --env=planted"):
        Config(run_dir=tmp_path / "moved")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\n\n"),
        lambda text: text.replace(b"\n", b"\nmy note\n[1]\n", 1),
        lambda text: text.rstrip(),
    ],
    ids=["crlf", "bom and blank lines", "bad lines", "no last newline"],
)
def test_an_edited_record_of_metrics_loses_no_row(good, tmp_path, save):
    whole = train(shutil.copytree(good, tmp_path / "whole"), episodes=60)
    edited = save((good / "metrics.jsonl").read_bytes())
    (good / "metrics.jsonl").write_bytes(edited)
    runs.assert_same_run(train(good, episodes=60), whole)
    if b"my note" in edited:
        assert (good / "metrics.unreadable.txt").read_text() == "my note\n[1]\n"


@pytest.mark.parametrize("damage", [{"threads": "two"}, {"episodes": "many"}, {"program": 3}])
def test_a_damaged_config_is_named_in_one_line(good, damage):
    edit_record(good, **damage)
    with pytest.raises(UsageError, match=r"config\.json"):
        train(good)


def test_evaluate_says_that_a_run_is_unfinished(tmp_path, capsys):
    main(Config(run_dir=tmp_path, no_render=True), stop_at(7))
    evaluate.main(evaluate.Config(run=tmp_path, episodes=1))
    assert "unfinished, and its latest weights are those of step 7" in capsys.readouterr().out


@pytest.mark.parametrize(("words", "status"), [([], 2), (["."], 0)])
def test_evaluate_runs_no_file_of_the_folder_that_it_stands_in(good, words, status):
    (good / "cv2.py").write_text("open('ran', 'w')")
    command = [sys.executable, "-m", "common.evaluate", *words]
    assert subprocess.run(command, cwd=good, capture_output=True).returncode == status
    assert not (good / "ran").exists()


@pytest.mark.parametrize("way", ["link", "storage"])
def test_weights_that_lead_to_another_file_are_refused(good, tmp_path, way):
    other = shutil.copy(good / "model.weights.h5", tmp_path / "other.h5")
    with h5py.File(good / "model.weights.h5", "r+") as file:
        shape = file.pop("vars/0").shape
        if way == "link":
            file["vars/0"] = h5py.ExternalLink(str(other), "vars/0")
        else:
            file.create_dataset("vars/0", shape, np.uint8, external=[(str(other), 0, 1000)])
    with pytest.raises(UsageError, match="external link"):
        evaluate.main(evaluate.Config(run=good))
    with pytest.raises(UsageError, match="external link"):
        train(tmp_path / "new", env="lava2", load_model=good)


def test_a_file_system_without_locks_runs_and_still_keeps_a_second_process_out(
    tmp_path, monkeypatch
):
    def no_locks(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    def intrude(row):
        with pytest.raises(UsageError, match="another process"):
            train(tmp_path / "run")
        return True

    monkeypatch.setattr(fcntl, "flock", no_locks)
    folder = main(Config(run_dir=tmp_path / "run", episodes=5), [intrude])
    assert record(train(folder))["finished"]


def test_a_cell_is_everything_that_affects_its_result(good, tmp_path):
    def place(program, config_class, **axes):
        axes = {name: [value] for name, value in axes.items()}
        return make_cells(program, config_class, axes, [0], tmp_path / "sweep")[0].folder

    grid, lake = tmp_path / "map.txt", {"env": "FrozenLake-v1"}
    places = [place("temporl.tabular", Config, **lake), place("hiw.main", HiwConfig, **lake)]
    places += [place("hiw.main", HiwConfig, preset=preset, **lake) for preset in ("fast", "pi_iw")]
    for text in ("SFFFG", "SF.FFG"):
        grid.write_text(text)
        places.append(place("alphazero.main", alphazero.Config, env="Taxi", grid=str(grid)))
    for episodes in (50, 60):
        places.append(place("temporl.tabular", Config, load_model=str(good), **lake))
        train(good, episodes=episodes)
    assert len(set(places)) == len(places)


def test_a_sweep_goes_on_in_the_folders_of_the_release_and_not_in_a_longer_run(good, tmp_path):
    def cells(episodes):
        axes = {"env": "lava2", "eval_eps": 10, "episodes": episodes}
        settings = {"program": "temporl.tabular", "seeds": "12345", "list": True}
        return sweep.main(sweep.Config(axes=axes, sweep_dir=tmp_path / "sweep", **settings))

    released = tmp_path / "sweep" / "env=lava2_eval_eps=10_54594b45" / "seed12345"
    shutil.copytree(good, released)
    assert cells(40) == cells(80) == [released] != cells(20)
