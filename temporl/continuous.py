"""Trains DDPG, TempoRL-DDPG or FiGAR: python -m temporl.continuous --agent=TempoRLDDPG"""

from pathlib import Path

from common import cli
from common.errors import UsageError
from temporl.config import ContinuousConfig as Config

PROGRAM = "temporl.continuous"


def main(config: Config) -> Path:
    """Starts or resumes the run that `config` describes, and returns its folder."""
    # Imported late, so that --help and bad flags are answered at once.
    from common.cpus import learner_threads
    from common.envs.game import make_game
    from common.nets.backend import start_tensorflow
    from common.replay import frame_bytes
    from common.run.runner import Schedule
    from temporl import training

    game, eval_game = (make_game(config.env, config.env_kwargs, continuous=True) for _ in range(2))
    if game.spec.is_image:
        raise UsageError(f"{config.env} shows images, and these agents read vectors")
    frame_bytes(game.spec, config.buffer_size, "buffer_size")

    def make_agent(threads: int) -> training.LoadableAgent:
        start_tensorflow(threads)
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
    )
    summary = [f"Game      {game.describe()}", f"Agent     {config.agent}"]
    return training.run(PROGRAM, config, make_agent, schedule, summary, learner_threads(actors=0))


if __name__ == "__main__":
    cli.run(Config, main)
