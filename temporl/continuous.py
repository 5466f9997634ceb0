"""Trains DDPG, TempoRL-DDPG or FiGAR: python -m temporl.continuous --agent=TempoRLDDPG"""

from collections.abc import Sequence
from pathlib import Path

from common import cli
from common.run.schedule import Callback, Schedule
from temporl.config import ContinuousConfig as Config

PROGRAM = "temporl.continuous"


def main(config: Config, callbacks: Sequence[Callback] = ()) -> Path:
    """Starts or resumes the run that `config` describes, and returns its folder."""
    # Imported late, so that --help and bad flags are answered at once.
    from common.envs.check import check_game
    from common.machine.cpus import learner_threads
    from common.machine.limits import frame_bytes, require_update_fits
    from common.nets.backend import start_tensorflow
    from common.run import agent
    from common.run.folder import RunFolder
    from common.run.launch import launch
    from temporl import environment

    check_game(lambda: environment.make_continuous(config))
    game, eval_game = (environment.make_continuous(config) for _ in range(2))
    frame_bytes(game.spec, config.buffer_size, "buffer_size", beside=8 * game.action_size)
    require_update_fits(game.spec, [400, 300], config.batch_size, "--batch_size", copies=3)

    def make_agent(folder: RunFolder) -> agent.Agent:
        start_tensorflow(folder.threads)
        from temporl.agent import Agent, Plan
        from temporl.ddpg import DDPGLearner

        plan = Plan(
            seed=config.seed,
            steps=config.max_timesteps,
            eval_episodes=config.eval_episodes,
            same_eval_starts=True,
        )
        return Agent(DDPGLearner(config, game), game, eval_game, plan)

    schedule = Schedule(
        unit="steps",
        length=config.max_timesteps,
        eval_every=config.eval_freq if config.eval_episodes else None,
        eval_at_start=True,
        warm_up=config.start_timesteps,
    )
    summary = [f"Agent     {config.agent}"]
    threads = learner_threads(actors=0)
    return launch(
        PROGRAM, config, make_agent, schedule, summary, threads, game=game, callbacks=callbacks
    )


if __name__ == "__main__":
    cli.run(Config, main)
