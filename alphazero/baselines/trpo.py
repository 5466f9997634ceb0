"""Trains TRPO: python -m alphazero.baselines.trpo --env=Toy"""

from pathlib import Path

from alphazero.baselines.gradient.config import TRPOConfig as Config
from common import cli

PROGRAM = "alphazero.baselines.trpo"


def main(config: Config) -> Path:
    """Starts or resumes the run that `config` describes, and returns its folder."""
    from alphazero.baselines.gradient import training  # Late, so that --help is answered at once.

    return training.run(PROGRAM, config)


if __name__ == "__main__":
    cli.run(Config, main)
