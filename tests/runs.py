"""Starts programs as a user does, and reads what they leave."""

import itertools
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import h5py
import psutil

ROOT = Path(__file__).parent.parent


def command(module, settings):
    text = {k: json.dumps(v) if isinstance(v, dict) else v for k, v in settings.items()}
    return [sys.executable, "-m", module, *(f"--{name}={value}" for name, value in text.items())]


def launch(module, **settings):
    """In a process group of its own, like a job in a terminal."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command(module, settings), cwd=ROOT, start_new_session=True, **pipes)


def execute(module, **settings):
    return subprocess.run(command(module, settings), cwd=ROOT, capture_output=True, text=True)


def wait_until(condition, process=None, seconds=180, pause=0.005):
    deadline = time.monotonic() + seconds
    while not condition():
        assert process is None or process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(pause)


def workers_of(pid):
    def is_worker(process):
        return process.status() != psutil.STATUS_ZOMBIE and "spawn_main" in " ".join(
            process.cmdline()
        )

    return list(filter(is_worker, psutil.Process(pid).children()))


def interrupt_every(monkeypatch, agent_class, period):
    """Sends this process SIGTERM during every `period`-th step."""
    advance, calls = agent_class.advance, itertools.count(1)

    def interrupted(self):
        if next(calls) % period == 0:
            signal.raise_signal(signal.SIGTERM)
        return advance(self)

    monkeypatch.setattr(agent_class, "advance", interrupted)


def rows(folder, having="step"):
    path = Path(folder) / "metrics.jsonl"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [row for row in map(json.loads, lines) if having in row]


def column(folder, key):
    return [row[key] for row in rows(folder, key)]


def untimed_rows(folder):
    def is_timing(key):
        return key in ("seconds", "memory_usage") or key.startswith("time_") or "per_sec" in key

    return [{k: v for k, v in row.items() if not is_timing(k)} for row in rows(folder)]


def weights(folder):
    found = {}

    def keep(name, item):
        if isinstance(item, h5py.Dataset):
            found[name] = item[()].tobytes()

    for path in Path(folder).glob("*.weights.h5"):
        with h5py.File(path) as file:
            file.visititems(lambda name, item, path=path: keep(f"{path.name}/{name}", item))
    return found


def assert_same_run(folder, reference):
    assert untimed_rows(folder) == untimed_rows(reference) != []
    assert weights(folder) == weights(reference)
