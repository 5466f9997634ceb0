"""Trains pi-HIW, pi-IW+ or pi-IW: python -m hiw.main --env=BreakoutNoFrameskip-v4"""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from common import cli
from common.run.schedule import Callback, Schedule
from hiw.config import Config

PROGRAM = "hiw.main"
UPDATE_LEAD = 4  # On Atari, only steps with few new nodes beat an update; this evens them out.


def main(config: Config, callbacks: Sequence[Callback] = ()) -> Path:
    """Starts or resumes the run that `config` describes, and returns its folder."""
    # Imported late, so that --help and bad flags are answered at once.
    from common.machine.cpus import learner_threads, usable_cpus
    from common.nets.backend import start_tensorflow
    from common.run.agent import Agent
    from common.run.folder import RunFolder
    from common.run.launch import launch
    from hiw import environment

    game = environment.check_game(config)

    def make_agent(folder: RunFolder) -> Agent:
        start_tensorflow(folder.threads)
        from hiw import agent

        has_idle_core = config.workers == 1 and usable_cpus() > 1
        lead = UPDATE_LEAD if game.is_atari and has_idle_core else 0
        placed = dataclasses.replace(config, run_dir=str(folder.path.resolve()))
        return agent.Agent(placed, game, lead)

    schedule = Schedule(
        unit="interactions",
        length=config.max_interactions,
        eval_every=config.eval_every_interactions if config.eval_episodes else None,
        save_every=config.save_every_interactions,
    )
    summary = environment.describe(config, game)
    threads = learner_threads(actors=1 if config.ray_address else config.workers)
    outputs = ["videos"] if config.render else []
    return launch(
        PROGRAM,
        config,
        make_agent,
        schedule,
        summary,
        threads,
        game=game,
        outputs=outputs,
        callbacks=callbacks,
    )


if __name__ == "__main__":
    cli.run(Config, main)
