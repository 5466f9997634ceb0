"""Trains MuZero: python -m muzero.main --env=CartPole-v1"""

from pathlib import Path

from common import cli
from muzero.config import Config

PROGRAM = "muzero.main"


def main(config: Config) -> Path:
    """Starts or resumes the run that `config` describes, and returns its folder."""
    # Imported late, so that --help and bad flags are answered at once.
    from common.cpus import learner_threads
    from common.nets.backend import start_tensorflow
    from common.run import runner
    from common.run.folder import RunFolder
    from common.run.launch import launch
    from common.workers import join_cluster
    from muzero import environment

    def make_agent(folder: RunFolder) -> runner.Agent:
        start_tensorflow(folder.threads)
        from muzero.agent import Agent

        return Agent(config, folder)

    summary = environment.check_and_describe(config)
    schedule = runner.Schedule(
        unit="learner steps",
        length=config.num_training_steps,
        eval_every=config.eval_every,
        eval_at_end=True,
    )
    threads = 1 if config.preset == "small" else learner_threads(actors=0)
    with join_cluster(config.ray_address, config.workers):
        return launch(PROGRAM, config, make_agent, schedule, summary, threads)


if __name__ == "__main__":
    cli.run(Config, main)
