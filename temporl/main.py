"""Trains DQN, DAR or a TempoRL agent: python -m temporl.main --agent=tdqn --env=mountain"""

import math
from pathlib import Path

from common import cli
from temporl.config import Config

PROGRAM = "temporl.main"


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

    probe = environment.make(config, training=True)
    spec = probe.spec
    config = config.completed(spec.is_image, probe.is_atari)
    frames = config.constants.buffer_size * (spec.history if config.agent == "dar" else 1)
    memory = frame_bytes(spec, frames, "buffer_size")
    game, eval_game = (environment.make(config, training) for training in (True, False))

    def make_agent(folder: RunFolder) -> runner.Agent:
        start_tensorflow(folder.threads, splits_ops=spec.is_image)
        from temporl.agent import Agent, Plan
        from temporl.q_learning import QLearner

        plan = Plan(
            seed=config.seed,
            steps=config.training_steps,
            episodes=config.episodes or math.inf,
            eval_episodes=config.eval_n_episodes or 0,
            ends_at_lost_life=environment.ends_at_lost_life(config, game),
        )
        return Agent(QLearner(config, game), game, eval_game, plan)

    schedule = runner.Schedule(
        unit="steps",
        length=config.training_steps,
        eval_every=config.eval_after_n_steps if config.eval_n_episodes else None,
        eval_at_end=True,
    )
    summary = [
        f"Game      {game.describe()}",
        f"Episodes  are whole games, cut at {game.step_limit:,} steps (--env_max_steps)",
        f"Agent     {config.agent}, with the {config.preset} constants",
        f"Replay    {config.buffer_size:,} records, up to {memory / 1e6:,.0f} MB of frames",
    ]
    is_small = not spec.is_image and max(config.hidden_units) <= 128
    threads = 1 if is_small else learner_threads(actors=0)
    same = {"agent": config.agent}
    return launch(PROGRAM, config, make_agent, schedule, summary, threads, same)


if __name__ == "__main__":
    cli.run(Config, main)
