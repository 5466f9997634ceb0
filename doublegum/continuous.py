"""Trains DoubleGum, DDPG or TD3: python -m doublegum.continuous --env=Pendulum-v1"""

from collections.abc import Sequence
from pathlib import Path

from common import cli
from common.run.schedule import Callback
from doublegum.config import ContinuousConfig as Config

PROGRAM = "doublegum.continuous"


def main(config: Config, callbacks: Sequence[Callback] = ()) -> Path | None:
    """Starts or resumes the run and returns its folder. --get_stats and --get_random give None."""
    from doublegum import training  # Late, so that --help and bad flags are answered at once.

    return training.run(PROGRAM, config, callbacks)


if __name__ == "__main__":
    cli.run(Config, main)
