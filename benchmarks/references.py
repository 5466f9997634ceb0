"""What our rates are divided by: physical limits, and peers. Each gives its name and its rate."""

import functools
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ale_py
import gymnasium as gym
import numpy as np
from ale_py import roms

LOOP_SECONDS = 1.5
PEERS = {"SB3": [("stable_baselines3", 1), ("stable_baselines3", 2)], "SBX": [("sbx", 2)]}
Reference = tuple[str, float]


def bare_emulator() -> Reference:
    """A bare loop over Breakout on one core, at frame skip 15; resets are not timed."""
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    ale = ale_py.ALEInterface()
    ale.setInt("frame_skip", 15)
    ale.setFloat("repeat_action_probability", 0.0)
    ale.loadROM(str(roms.get_rom_path("breakout")))
    actions, rng = ale.getMinimalActionSet(), np.random.default_rng(0)
    steps, seconds = 0, 0.0
    while seconds < LOOP_SECONDS:
        action = actions[rng.integers(len(actions))]
        began = time.perf_counter()
        ale.act(action)
        steps, seconds = steps + 1, seconds + time.perf_counter() - began
        if ale.game_over():
            ale.reset_game()
    return "bare emulator", steps / seconds


@functools.cache
def bare_loop(game: str) -> Reference:
    """Random play of the game without Gymnasium's wrappers, its actions drawn beforehand."""
    env: Any = gym.make(game).unwrapped
    actions = np.random.default_rng(0).integers(env.action_space.n, size=1000).tolist()
    env.reset(seed=0)

    def play() -> None:
        for action in actions:
            if env.step(action)[2]:
                env.reset()

    return "bare loop", len(actions) * calls_per_second(play, LOOP_SECONDS)


def calls_per_second(work: Callable[[], object], least_seconds: float) -> float:
    began, calls = time.perf_counter(), 0
    while (seconds := time.perf_counter() - began) < least_seconds:
        work()
        calls += 1
    return calls / seconds


def ask_peer(script: str, argument: str) -> list[float]:
    """PEER_PYTHON names an interpreter that has the peers, if this one has not."""
    command = [os.environ.get("PEER_PYTHON", sys.executable), str(Path(__file__).with_name(script))]
    done = subprocess.run([*command, argument], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"error: {script}: {done.stderr.splitlines()[-1]}; set EXTRAS=bench")
    return [float(word) for word in done.stdout.splitlines()[-1].split()]


def fastest_peer(agent: str, game: str, options: dict[str, Any]) -> Reference:
    rates = [
        (name, ask_peer("sb3_peer.py", json.dumps([*peer, agent, game, options]))[0])
        for name, peers in PEERS.items()
        for peer in peers
    ]
    return max(rates, key=lambda pair: pair[1])
