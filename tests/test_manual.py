"""The manual's commands and Python examples, run as written and in the order of their pages."""

import json
import os
import re
import signal
import subprocess
import sys

import pytest

from tests.runs import ROOT, rows

PATIENCE_SECONDS = 30  # A longer job must have trained by then, and stop cleanly on SIGTERM.
# These take ten minutes or more to reach their point, or need a cluster.
LEFT_OUT = re.compile(r"pytest|\.sh --quick|benchmarks|--ray_address")
OWN_GAME = """
import gymnasium as gym
from gymnasium.envs.toy_text.frozen_lake import FrozenLakeEnv, generate_random_map

def maze(size):
    return FrozenLakeEnv(desc=generate_random_map(size, seed=0), is_slippery=False)

gym.register("Maze-v0", maze, max_episode_steps=20)
"""


def blocks(language):
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        for found, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S):
            if found == language:
                yield block


def commands():
    lines = [line for block in blocks("") for line in block.replace("\\\n", "").splitlines()]
    return list(dict.fromkeys(x for x in lines if "run_scripts/" in x and not LEFT_OUT.search(x)))


def run(words, folder):
    before = set(folder.rglob("metrics.jsonl"))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    process = subprocess.Popen(words, cwd=folder, start_new_session=True, **pipes)
    try:
        output = process.communicate(timeout=PATIENCE_SECONDS)[0]
        assert process.returncode == 0, (words, output)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGTERM)
        output = process.communicate()[0]
        begun = [path.parent for path in set(folder.rglob("metrics.jsonl")) - before]
        assert any(map(rows, begun)), (words, output)
        records = [json.loads((place / "config.json").read_text()) for place in begun]
        assert "Stopped and saved" in output or all(r["finished"] for r in records), (words, output)


@pytest.mark.slow
def test_the_manuals_commands_and_examples_run(tmp_path):
    (tmp_path / "my_games.py").write_text(OWN_GAME)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    assert len(commands()) > 20
    for command in commands():
        placed = command.replace("run_scripts/", '"$0"/')
        run(["bash", "-c", placed, ROOT / "run_scripts"], tmp_path)
    for block in blocks("python"):
        if "import" in block:
            (tmp_path / "example.py").write_text(block)
            run([sys.executable, "example.py"], tmp_path)
