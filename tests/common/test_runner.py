"""The runner and the run folder, around an agent that only counts."""

import errno
import json
import signal
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from common.config import RunConfig
from common.errors import Interrupted, RunError, UsageError
from common.run import checkpoint, runner
from common.run.folder import RunFolder, claim
from tests.runs import column, rows


class Counter:
    def __init__(self, length, events):
        self.steps, self._length, self._events = 0, length, events

    @property
    def finished(self):
        return self.steps >= self._length

    def advance(self):
        self.steps += 3
        return {"episode_return": self._events.get(self.steps, lambda: None)() or self.steps}

    def evaluate(self):
        return {"eval_return": -self.steps}

    def get_state(self):
        return {"steps": np.full(1000, self.steps)}

    def set_state(self, state):
        self.steps = int(state["steps"][0])

    def save_weights(self, path):
        path.write_text(str(self.steps))


def train(path, length=30, events=None, threads=1, **settings):
    config = RunConfig(run_dir=path, **settings)
    schedule = runner.Schedule(unit="steps", length=length, eval_every=10, save_every=12)
    with claim("counter", config) as path:
        folder = RunFolder(path, "counter", config, threads)
        runner.train(Counter(length, events or {}), folder, schedule, config)
    return folder


def assert_whole(path):
    assert column(path, "episode_return") == list(range(3, 31, 3))
    assert column(path, "eval_return") == [-12, -21, -30]
    assert column(path, "seconds") == sorted(column(path, "seconds"))
    assert (path / "model.weights.h5").read_text() == "30"
    board = EventAccumulator(str(path / "tensorboard")).Reload()
    assert [event.value for event in board.Scalars("episode_return")] == list(range(3, 31, 3))


def checkpoints(path):
    return sorted((path / "checkpoints").glob("*.h5"))


def test_a_longer_length_continues_a_run_and_a_finished_one_stays(tmp_path):
    train(tmp_path, length=15)
    assert train(tmp_path, threads=7).threads == 1
    before = checkpoints(tmp_path)
    train(tmp_path)
    assert_whole(tmp_path)
    assert checkpoints(tmp_path) == before and len(before) == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_at_the_next_safe_point(tmp_path, number):
    with pytest.raises(Interrupted, match="saved at 18 steps"):
        train(tmp_path, events={18: lambda: signal.raise_signal(number)})
    train(tmp_path, events={18: pytest.fail})
    assert_whole(tmp_path)


def test_a_second_ctrl_c_stops_at_once_and_rows_past_the_checkpoint_go(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, events={21: lambda: [signal.raise_signal(signal.SIGINT) for _ in "12"]})
    assert rows(tmp_path)[-1]["step"] == 18
    train(tmp_path)
    assert_whole(tmp_path)


def test_time_alone_brings_a_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "SAVE_EVERY_SECONDS", 0)
    with pytest.raises(RunError, match="checkpoint of step 6 is kept"):
        train(tmp_path, events={9: lambda: np.nan})


def test_a_nan_stops_the_run_by_name(tmp_path):
    with pytest.raises(RunError, match="step 18: episode_return is NaN; the checkpoint of step 12"):
        train(tmp_path, events={18: lambda: np.nan})
    train(tmp_path)
    assert_whole(tmp_path)


def cut_in_half(data):
    return data[: len(data) // 2]


def zero_some_values(data):
    return data.replace(np.full(1000, 30).tobytes(), bytes(8000))


@pytest.mark.parametrize("damage", [cut_in_half, zero_some_values])
def test_a_damaged_checkpoint_falls_back_and_says_so(tmp_path, capsys, damage):
    train(tmp_path)
    newest = checkpoints(tmp_path)[-1]
    newest.write_bytes(damage(newest.read_bytes()))
    train(tmp_path)
    output = capsys.readouterr()
    assert f"{newest} is damaged" in output.err and "Resuming at step 24" in output.out
    assert_whole(tmp_path)


@pytest.mark.parametrize("ruin", [lambda path: path.write_bytes(b""), lambda path: path.unlink()])
def test_with_no_good_checkpoint_nothing_restarts(tmp_path, ruin):
    train(tmp_path)
    for path in checkpoints(tmp_path):
        ruin(path)
    with pytest.raises((RunError, UsageError), match=r"damaged|no checkpoint"):
        train(tmp_path)
    assert_whole(tmp_path)


def test_a_full_disk_during_a_save_loses_nothing(tmp_path, monkeypatch):
    def fill_disk(path, state):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "full")

    with pytest.raises(RunError, match="No space left"):
        train(tmp_path, events={15: lambda: monkeypatch.setattr(checkpoint, "write", fill_disk)})
    monkeypatch.undo()
    train(tmp_path, events={12: pytest.fail})
    assert_whole(tmp_path)


def test_other_settings_are_refused_by_name(tmp_path):
    train(tmp_path, length=3)
    with pytest.raises(UsageError, match=r"--seed=0 \(now 4\)"):
        train(tmp_path, seed=4)
    assert json.loads((tmp_path / "config.json").read_text())["seed"] == 0


def test_someone_elses_files_are_not_overwritten(tmp_path):
    (tmp_path / "metrics.jsonl").write_text("mine")
    with pytest.raises(UsageError, match=r"no config\.json"):
        train(tmp_path)
    assert (tmp_path / "metrics.jsonl").read_text() == "mine"


def test_a_live_folder_is_refused(tmp_path):
    with pytest.raises(UsageError, match="another process"):
        train(tmp_path, events={6: lambda: train(tmp_path)})


def test_default_folders_are_distinct_and_stay_under_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _ in range(10):
        with claim("counter", RunConfig(env="../a:B/c-v0")) as path:
            (path / "config.json").touch()
    assert [path.name for path in tmp_path.iterdir()] == ["runs"]
    assert len(list((tmp_path / "runs").iterdir())) == 10


scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
states = st.recursive(
    scalars, lambda x: st.lists(x) | st.dictionaries(st.text("ab/."), x), max_leaves=8
)


@given(state=states)
def test_a_checkpoint_gives_back_what_it_was_given(tmp_path_factory, state):
    path = tmp_path_factory.getbasetemp() / "state.h5"
    checkpoint.write(
        path, {"state": state, "arrays": [np.eye(2, dtype=np.uint8), np.zeros((0, 3))]}
    )
    read = checkpoint.read(path)
    assert read["state"] == state
    assert read["arrays"][0].tolist() == [[1, 0], [0, 1]] and read["arrays"][1].shape == (0, 3)


def test_a_large_array_is_checked_but_not_copied_into_memory(tmp_path):
    path, frames = tmp_path / "state.h5", np.arange(20_000_000, dtype=np.int32).reshape(-1, 50)
    checkpoint.write(path, {"small": np.ones(3), "frames": frames})
    tracemalloc.start()
    read = checkpoint.read(path)["frames"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(read, frames) and peak < frames.nbytes / 10
    with path.open("r+b") as file:
        file.seek(frames.nbytes // 2)
        file.write(b"fault")
    with pytest.raises(checkpoint.DamagedCheckpoint, match="checksum"):
        checkpoint.read(path)
