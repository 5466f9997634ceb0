"""Steps a second of `temporl.main` beside the DQNs of Stable-Baselines3 and SBX.

EXTRAS=bench run_scripts/env.sh python -m benchmarks.dqn [--cases=pong] [--peer_python=PYTHON]

All have the same game, network, batch, update frequency and epsilon, and are timed once they are
learning, with no evaluation. Ours logs as usual, and its double-Q target is one more forward pass.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks import dqn_peer
from benchmarks.records import read_rows

_SHARED = {"buffer_size": 50_000, "learning_starts": 200, "epsilon_start": 0.2, "epsilon_end": 0.2}
_EVERY_STEP = {"train_freq": 1, "target_update_freq": 1, "tau": 0.01}
_EVERY_FOURTH = {"train_freq": 4, "target_update_freq": 500, "tau": 1.0, "batch_size": 32}
_CAR = {"env": "MountainCar-v0", "hidden_units": [50, 50]}
# The settings, and the length of our runs.
CASES: dict[str, tuple[dict[str, Any], int]] = {
    "car": (_CAR | _EVERY_STEP | {"batch_size": 64}, 16_000),
    "car_every_4": (_CAR | _EVERY_FOURTH, 50_000),
    "pole_256": (
        {"env": "CartPole-v1", "hidden_units": [256, 256], "batch_size": 256} | _EVERY_STEP,
        3000,
    ),
    "pong": ({"env": "PongNoFrameskip-v4"} | _EVERY_FOURTH, 2000),
}
PEERS = (("stable_baselines3", 1), ("stable_baselines3", 2), ("sbx", 2))  # With PyTorch's threads.
PEER_SECONDS = 5


def our_rate(agent: str, settings: dict[str, Any], steps: int) -> float:
    settings = settings | {"agent": agent, "training_steps": steps, "eval_n_episodes": 0}
    if "hidden_units" in settings:
        settings["hidden_units"] = ",".join(map(str, settings["hidden_units"]))
    else:
        settings |= {"image_size": 84, "env_max_steps": 400}
    with tempfile.TemporaryDirectory() as folder:
        flags = [f"--{name}={value}" for name, value in {**settings, "run_dir": folder}.items()]
        subprocess.run(
            [sys.executable, "-m", "temporl.main", *flags], check=True, stdout=subprocess.DEVNULL
        )
        first, *_, last = (row for row in read_rows(Path(folder)) if "loss" in row)
    return (last["step"] - first["step"]) / (last["seconds"] - first["seconds"])


def peer_rate(python: str, library: str, threads: int, settings: dict[str, Any]) -> float:
    command = [python, dqn_peer.__file__, json.dumps([library, threads, PEER_SECONDS, settings])]
    return float(subprocess.run(command, check=True, capture_output=True).stdout.split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", default=",".join(CASES))
    parser.add_argument("--peer_python", default=sys.executable, help="one that has the peers")
    args = parser.parse_args()
    for case in args.cases.split(","):
        settings, steps = _SHARED | CASES[case][0], CASES[case][1]
        peers = [peer_rate(args.peer_python, *peer, settings) for peer in PEERS]
        dqn, tdqn = our_rate("dqn", settings, steps), our_rate("tdqn", settings, steps * 2 // 3)
        print(
            f"{case}: SB3 {max(peers[:2]):.0f}, SBX {peers[2]:.0f}, dqn {dqn:.0f} = "
            f"{dqn / max(peers):.2f}x, tdqn {tdqn:.0f} = {tdqn / dqn:.0%} of dqn",
            flush=True,
        )


if __name__ == "__main__":
    main()
