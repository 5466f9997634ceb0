"""Trains DoubleGum or a DQN on discrete actions: python -m doublegum.main --env=Acrobot-v1"""

from pathlib import Path

from common import cli
from doublegum.config import Config

PROGRAM = "doublegum.main"


def main(config: Config) -> Path | None:
    """Starts or resumes the run and returns its folder; or None, if asked only for a figure."""
    from doublegum import training  # Late, so that --help and bad flags are answered at once.

    return training.run(PROGRAM, config)


if __name__ == "__main__":
    cli.run(Config, main)
