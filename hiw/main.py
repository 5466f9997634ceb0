"""Trains pi-HIW, pi-IW+ or pi-IW: python -m hiw.main --env=BreakoutNoFrameskip-v4"""

import contextlib
import dataclasses
from pathlib import Path

from common import cli
from hiw.config import Config

PROGRAM = "hiw.main"
UPDATE_LEAD = 4  # On Atari, only steps with few new nodes beat an update; this evens them out.


def main(config: Config) -> Path:
    """Starts or resumes the run that `config` describes, and returns its folder."""
    # Imported late, so that --help and bad flags are answered at once.
    from common.cpus import learner_threads, usable_cpus
    from common.nets.backend import start_tensorflow
    from common.run import console, runner
    from common.run.folder import RunFolder, claim
    from common.workers import join_cluster
    from hiw import environment

    game = environment.check_game(config)
    with join_cluster(config.ray_address, config.workers), claim(PROGRAM, config) as path:
        config = dataclasses.replace(config, run_dir=str(path.resolve()))
        local_actors = 1 if config.ray_address else config.workers
        folder = RunFolder(path, PROGRAM, config, learner_threads(local_actors))
        console.say("\n".join([*environment.describe(config, game), f"Folder    {path}"]))
        start_tensorflow(folder.threads)
        from hiw.agent import Agent

        schedule = runner.Schedule(
            unit="interactions",
            length=config.max_interactions,
            eval_every=config.eval_every_interactions if config.eval_episodes else None,
            save_every=config.save_every_interactions,
        )
        has_idle_core = config.workers == 1 and usable_cpus() > 1
        lead = UPDATE_LEAD if game.is_atari and has_idle_core else 0
        with contextlib.closing(Agent(config, game, lead)) as agent:
            runner.train(agent, folder, schedule, config.use_tensorboard)
    return path


if __name__ == "__main__":
    cli.run(Config, main)
