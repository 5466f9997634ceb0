"""Trains pi-HIW, pi-IW+ or pi-IW: python -m hiw.main --env=BreakoutNoFrameskip-v4"""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from threadpoolctl import threadpool_limits

from common import cli
from common.cpus import learner_threads
from common.nets.backend import start_tensorflow
from common.run import console, runner
from common.run.folder import RunFolder, claim
from hiw import environment
from hiw.config import Config

PROGRAM = "hiw.main"


def main(config: Config) -> Path:
    """Starts or resumes the run that `config` describes, and returns its folder."""
    game = environment.check_game(config)
    with claim(PROGRAM, config) as path:
        folder = RunFolder(path, PROGRAM, config, learner_threads(actors=1))
        console.say("\n".join([*environment.describe(config, game), f"Folder    {path}"]))
        start_tensorflow(folder.threads)
        from hiw.agent import Agent

        schedule = runner.Schedule(
            unit="interactions",
            length=config.max_interactions,
            eval_every=config.eval_every_interactions if config.eval_episodes else None,
            save_every=config.save_every_interactions,
        )
        with ThreadPoolExecutor(1) as background, threadpool_limits(1, "blas"):
            runner.train(Agent(config, game, background), folder, schedule, config.use_tensorboard)
    return path


if __name__ == "__main__":
    cli.run(Config, main)
