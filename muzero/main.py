"""Trains MuZero: python -m muzero.main --env=CartPole-v1"""

from collections.abc import Sequence
from pathlib import Path

from common import cli
from common.run.schedule import Callback, Schedule
from muzero.config import Config

PROGRAM = "muzero.main"


def main(config: Config, callbacks: Sequence[Callback] = ()) -> Path:
    """Starts or resumes the run that `config` describes, and returns its folder."""
    # Imported late, so that --help and bad flags are answered at once.
    from common.machine.cpus import learner_threads
    from common.nets.backend import start_tensorflow
    from common.run import agent
    from common.run.folder import RunFolder
    from common.run.launch import launch
    from muzero import environment

    def make_agent(folder: RunFolder) -> agent.Agent:
        start_tensorflow(folder.threads)
        from muzero.agent import Agent

        return Agent(config, folder)

    game, summary = environment.check_and_describe(config)
    schedule = Schedule(
        unit="learner steps",
        length=config.num_training_steps,
        warm_up=config.min_buffer_length - 1,
        eval_every=config.eval_every if config.num_evals else None,
    )
    threads = learner_threads(actors=0) if config.preset.startswith("atari") else 1
    return launch(
        PROGRAM, config, make_agent, schedule, summary, threads, game=game, callbacks=callbacks
    )


if __name__ == "__main__":
    cli.run(Config, main)
