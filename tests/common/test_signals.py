"""A run that is told to stop does so without waiting for the game, and resumes exactly."""

import contextlib
import os
import signal
import subprocess
import sys
import threading

import filelock
import imageio_ffmpeg
import numpy as np
import psutil
import pytest

from common.errors import Interrupted
from common.evaluation.video import Video
from common.play import Player
from common.run import signals
from common.sweeps import jobs
from temporl.tables import Tables, decide
from tests import runs
from tests.programs import PROGRAMS

STALLING = {"env": "tests.strangers:StrangeStalling-v0"}
ENDLESS_TABLE = {"episodes": 10**9, "no_render": True}


def on_stalling_game(name):
    return STALLING | {"env_kwargs": PROGRAMS[name].settings.get("env_kwargs", {})}


@pytest.mark.parametrize("way", ["SIGHUP", "closed stdout"])
def test_a_lost_terminal_or_reader_saves_the_run(tmp_path, way):
    with runs.launch("temporl.tabular", run_dir=tmp_path, **ENDLESS_TABLE) as process:
        runs.wait_until(lambda: runs.rows(tmp_path), process)
        if way == "SIGHUP":
            process.send_signal(number := signal.SIGHUP)
        else:
            number = signal.SIGPIPE
            process.stdout.close()
        (line,) = process.stderr.read().splitlines()
    assert process.returncode == 128 + number
    assert f"saved at {runs.rows(tmp_path)[-1]['step']:,} episodes" in line


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if name in ("tabular", "alphazero") else pytest.mark.slow)
        for name in PROGRAMS
    ],
)
def test_a_game_that_hangs_is_not_waited_for(name, tmp_path, monkeypatch):
    program, switch, settings = PROGRAMS[name], tmp_path / "switch", on_stalling_game(name)

    def stall(row):
        if not switch.exists():
            switch.touch()
            threading.Thread(target=stop_when_stalled).start()

    def stop_when_stalled():
        runs.wait_until(switch.read_text)
        os.kill(os.getpid(), signal.SIGTERM)

    with monkeypatch.context() as patch, pytest.raises(Interrupted):
        patch.setenv("STALL", str(switch))
        patch.setattr(signals, "GRACE_SECONDS", 0.05)
        patch.setattr("tests.strangers.time", Sleepless)
        program.train(tmp_path / "run", [stall], **settings)
    whole = program.train(tmp_path / "whole", **settings)
    runs.assert_same_run(program.train(tmp_path / "run", **settings), whole)


class Sleepless:
    """Fails the test if the game's sleep is not cut short."""

    @staticmethod
    def sleep(seconds):
        threading.Event().wait(seconds)
        pytest.fail("the run waited for the game")


def test_an_evaluation_is_dropped_at_once_and_played_again(tmp_path, monkeypatch):
    program, play, calls = PROGRAMS["doublegum"], Player.play, []

    def disturbed(*args):
        calls.append(None)
        if len(calls) == 4:  # The second episode of the second evaluation.
            signal.raise_signal(signal.SIGTERM)
            pytest.fail("the evaluation went on")
        return play(*args)

    with monkeypatch.context() as patch, pytest.raises(Interrupted, match="saved at 20 steps"):
        patch.setattr(Player, "play", disturbed)
        program.train(tmp_path / "run")
    runs.assert_same_run(program.train(tmp_path / "run"), program.train(tmp_path / "whole"))


def test_a_signal_may_come_while_compiled_code_takes_its_generator(tmp_path):
    """An exception at that moment crashes the process, and this loop is mostly there."""
    with filelock.FileLock(tmp_path / "lock"):  # Its audit hook then runs at that moment too.
        tables = Tables(np.zeros((1, 2)), np.zeros((1, 2, 1)), 1.0, 1.0)
    decide(tables, 0, 0.5, True, rng := np.random.default_rng(0))
    for attempt in range(20):
        with signals.deferred_signals() as stop, contextlib.suppress(signals.Abandoned):
            threading.Timer(0.001, os.kill, (os.getpid(), signal.SIGINT)).start()
            with signals.interruptible():
                while stop.signal_number is None:
                    decide(tables, 0, 0.5, True, np.random.default_rng(0) if attempt % 2 else rng)
        assert stop.signal_number == signal.SIGINT


def test_the_encoder_outlasts_a_signal_to_every_process(tmp_path):
    video, frame = Video(tmp_path / "a.mp4", (32, 32), 8), np.zeros((32, 32, 3), np.uint8)
    for _ in range(100):  # More than its pipe holds, so that it is running.
        video.add(frame)
    (encoder,) = [child for child in psutil.Process().children() if "ffmpeg" in child.name()]
    for number in signals.STOP_SIGNALS:
        encoder.send_signal(number)
    for _ in range(100):
        video.add(frame)
    video.close()
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "a.mp4")[0] == 200


def test_a_killed_sweep_leaves_no_run_training_and_spreads_its_jobs_over_the_gpus(tmp_path):
    words = "-m common.sweep temporl.tabular --episodes=1e9 --seeds=0-1 --jobs=2 --no_render"
    process = subprocess.Popen(
        [sys.executable, *words.split(), f"--sweep_dir={tmp_path}"],
        cwd=runs.ROOT,
        stdout=subprocess.DEVNULL,
        env=os.environ | {"CUDA_VISIBLE_DEVICES": "3,5"},
    )
    runs.wait_until(lambda: sum(map(bool, map(runs.rows, tmp_path.glob("*/*/")))) == 2, process)
    children = psutil.Process(process.pid).children()
    assert sorted(child.environ()["CUDA_VISIBLE_DEVICES"] for child in children) == ["3", "5"]
    process.kill()
    process.wait()
    logs = list(tmp_path.glob("*/*.log"))
    runs.wait_until(lambda: all("Stopped and saved" in log.read_text() for log in logs), seconds=30)


def test_gpus_are_counted_by_the_drivers_own_tool(tmp_path, monkeypatch):
    tool = tmp_path / "nvidia-smi"
    tool.write_text("#!/bin/sh\necho 'GPU 0: A (UUID: a)'; echo 'GPU 1: B (UUID: b)'")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert jobs._gpus() == ["0", "1"]
