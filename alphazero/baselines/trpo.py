"""Trains TRPO: python -m alphazero.baselines.trpo --env=Toy"""

from collections.abc import Sequence
from pathlib import Path

from alphazero.baselines.gradient.config import TRPOConfig as Config
from common import cli
from common.run.schedule import Callback

PROGRAM = "alphazero.baselines.trpo"


def main(config: Config, callbacks: Sequence[Callback] = ()) -> Path:
    """Starts or resumes the run that `config` describes, and returns its folder."""
    from alphazero.baselines.gradient import training  # Late, so that --help is answered at once.

    return training.run(PROGRAM, config, callbacks)


if __name__ == "__main__":
    cli.run(Config, main)
