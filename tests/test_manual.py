"""The manual's commands and Python examples, run as written."""

import json
import os
import re
import signal
import subprocess
import sys

import pytest

from tests.runs import ROOT, rows, wait_until

pytestmark = pytest.mark.slow

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
PATIENCE_SECONDS = 25  # From its first row of metrics. A longer job must stop cleanly on SIGTERM.
# These take ten minutes or more to reach their point, or need a cluster.
LEFT_OUT = re.compile(r"pytest|\.sh --quick|benchmarks|--ray_address")
OWN_GAME = """
import gymnasium as gym
from gymnasium.envs.toy_text.frozen_lake import FrozenLakeEnv, generate_random_map

def maze(size):
    return FrozenLakeEnv(desc=generate_random_map(size, seed=0), is_slippery=False)

gym.register("Maze-v0", maze, max_episode_steps=20)
"""


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    return [block for kind, block in found if kind == language]


def commands(page):
    lines = "".join(blocks(page, "")).replace("\\\n", "").splitlines()
    return [line for line in lines if "run_scripts/" in line and not LEFT_OUT.search(line)]


def run(words, folder):
    before = set(folder.rglob("metrics.jsonl"))

    def begun():
        return [path.parent for path in set(folder.rglob("metrics.jsonl")) - before]

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    process = subprocess.Popen(words, cwd=folder, start_new_session=True, **pipes)
    wait_until(lambda: process.poll() is not None or any(map(rows, begun())), pause=0.5)
    try:
        output = process.communicate(timeout=PATIENCE_SECONDS)[0]
        assert process.returncode == 0, (words, output)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGTERM)
        output = process.communicate()[0]
        records = [json.loads((place / "config.json").read_text()) for place in begun()]
        assert "Stopped and saved" in output or all(r["finished"] for r in records), (words, output)


def run_command(command, folder):
    run(["bash", "-c", command.replace("run_scripts/", '"$0"/'), ROOT / "run_scripts"], folder)


@pytest.mark.parametrize("page", list(filter(commands, PAGES)))
def test_a_pages_commands_run(page, tmp_path):
    (tmp_path / "my_games.py").write_text(OWN_GAME)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for command in commands(page):
        run_command(command, tmp_path)


def test_the_python_examples_run(tmp_path):
    run_command(commands("docs/alphazero.md")[0], tmp_path)  # They open its run.
    training, acting = blocks("docs/python.md", "python")
    for example in (training, acting):
        (tmp_path / "example.py").write_text(example)
        run([sys.executable, "example.py"], tmp_path)
