"""Trains DDPG, TempoRL-DDPG or FiGAR: python -m temporl.continuous --agent=TempoRLDDPG"""

from pathlib import Path

from common import cli
from temporl.config import ContinuousConfig as Config

PROGRAM = "temporl.continuous"


def main(config: Config) -> Path:
    """Starts or resumes the run that `config` describes, and returns its folder."""
    # Imported late, so that --help and bad flags are answered at once.
    from common.cpus import learner_threads
    from common.nets.backend import start_tensorflow
    from common.replay import frame_bytes
    from common.run import runner
    from common.run.folder import RunFolder
    from common.run.launch import launch
    from temporl import environment

    game, eval_game = (environment.make_continuous(config) for _ in range(2))
    frame_bytes(game.spec, config.buffer_size, "buffer_size")

    def make_agent(folder: RunFolder) -> runner.Agent:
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

    schedule = runner.Schedule(
        unit="steps",
        length=config.max_timesteps,
        eval_every=config.eval_freq if config.eval_episodes else None,
        eval_at_start=True,
    )
    summary = [f"Game      {game.describe()}", f"Agent     {config.agent}"]
    same = {"agent": config.agent}
    return launch(PROGRAM, config, make_agent, schedule, summary, learner_threads(actors=0), same)


if __name__ == "__main__":
    cli.run(Config, main)
