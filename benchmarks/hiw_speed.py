"""The speed of pi-HIW as a ratio to the emulator floor, with default flags, learning and logging.

python -m benchmarks.hiw_speed [--games=Pong,GE_MKDL-v0] [--workers=2] [--repeats=3] [--api]

The floor is the rate of a bare `ALEInterface.act` loop on one core, at frame skip 15 with random
actions and resets not timed. It is measured just before and just after each run, on Breakout.
Games differ in what a frame costs, so another Atari game also gets a ratio to its own such loop.
"""

import argparse
import contextlib
import io
import itertools
import multiprocessing
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import ale_py
import numpy as np
import psutil
from ale_py import roms

from benchmarks.records import read_rows
from hiw import main as program
from hiw.config import Config

FLOOR_SECONDS = 3.0


def emulator_floor(game: str) -> float:
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    ale = ale_py.ALEInterface()
    ale.setInt("frame_skip", 15)
    ale.setFloat("repeat_action_probability", 0.0)
    ale.loadROM(str(roms.get_rom_path(re.sub(r"(?<!^)(?=[A-Z])", "_", game).lower())))
    actions, rng = ale.getMinimalActionSet(), np.random.default_rng(0)
    steps, seconds = 0, 0.0
    while seconds < FLOOR_SECONDS:
        action = actions[rng.integers(len(actions))]
        began = time.perf_counter()
        ale.act(action)
        steps, seconds = steps + 1, seconds + time.perf_counter() - began
        if ale.game_over():
            ale.reset_game()
    return steps / seconds


def _call_main(settings: dict[str, Any]) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        program.main(Config(**settings))


def _launch(settings: dict[str, Any], api: bool) -> int | None:
    if api:
        process = multiprocessing.get_context("spawn").Process(target=_call_main, args=(settings,))
        process.start()
        return process.pid
    flags = [f"--{name}={value}" for name, value in settings.items()]
    command = [sys.executable, "-m", program.PROGRAM, *flags]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL).pid


def measure(settings: dict[str, Any], api: bool) -> tuple[float, float, int]:
    """The rate over the whole of training, the seconds outside it, and the peak memory."""
    with tempfile.TemporaryDirectory() as folder:
        began, peak = time.perf_counter(), 0
        process = psutil.Process(_launch(settings | {"run_dir": folder}, api))
        with contextlib.suppress(psutil.NoSuchProcess):
            while process.status() != psutil.STATUS_ZOMBIE:
                peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children())))
                time.sleep(0.5)
        if process.wait():
            sys.exit("the run failed")
        wall = time.perf_counter() - began
        last = read_rows(Path(folder))[-1]
    return last["step"] / last["seconds"], wall - last["seconds"], peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", default="Breakout,MontezumaRevenge,Pong,Seaquest,GE_MKDL-v0")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--interactions", type=int, default=25_000, help="doubled off Atari")
    parser.add_argument("--repeats", type=int, default=1, help="each with another seed")
    parser.add_argument("--api", action="store_true", help="call main(config), not the program")
    args = parser.parse_args()
    print("game, seed: interactions/s = floors (own floors), start and exit, peak memory")
    for game, seed in itertools.product(args.games.split(","), range(args.repeats)):
        is_atari = "-" not in game
        settings = {
            "env": f"{game}NoFrameskip-v4" if is_atari else game,
            "max_interactions": args.interactions * (1 if is_atari else 2),
            "workers": args.workers,
            "seed": seed,
        }
        floor_games = dict.fromkeys(["Breakout", game] if is_atari else ["Breakout"])
        before = [emulator_floor(name) for name in floor_games]
        rate, outside, peak = measure(settings, args.api)
        floors = np.mean([before, [emulator_floor(name) for name in floor_games]], axis=0)
        ratios = " (".join(f"{rate / floor:.2f} x {floor:.0f}" for floor in floors)
        ratios += ")" * (len(floors) - 1)
        print(f"{game}, {seed}: {rate:.0f} = {ratios}, {outside:.1f} s, {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
