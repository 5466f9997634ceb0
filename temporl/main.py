"""Trains DQN, DAR or a TempoRL agent: python -m temporl.main --agent=tdqn --env=mountain"""

from collections.abc import Sequence
from pathlib import Path

from common import cli
from common.config import most_records
from common.run.schedule import Callback, Schedule
from temporl.config import Config

PROGRAM = "temporl.main"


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

    spec = (probe := check_game(lambda: environment.make(config, training=True))).spec
    records = most_records(config.buffer_size, config.training_steps, config.max_env_steps)
    frames = records * (spec.history if config.agent == "dar" else 1)
    memory = frame_bytes(spec, frames, "buffer_size")
    widths = [*((512,) if spec.is_image else config.hidden_units), probe.num_actions]
    require_update_fits(spec, widths, config.batch_size, "--batch_size or --hidden_units", copies=2)
    game, eval_game = (environment.make(config, training) for training in (True, False))

    def make_agent(folder: RunFolder) -> agent.Agent:
        start_tensorflow(folder.threads, splits_ops=spec.is_image)
        from temporl.agent import Agent, Plan
        from temporl.q_learning import QLearner

        plan = Plan(
            seed=config.seed,
            steps=config.training_steps,
            episodes=config.episodes,
            eval_episodes=config.eval_n_episodes,
            ends_at_lost_life=environment.ends_at_lost_life(config, game),
        )
        return Agent(QLearner(config, game), game, eval_game, plan)

    schedule = Schedule(
        unit="steps",
        length=config.training_steps,
        eval_every=config.eval_after_n_steps if config.eval_n_episodes else None,
        warm_up=config.learning_starts,
    )
    summary = [
        f"Agent     {config.agent}, with the {config.preset} constants",
        f"Replay    {config.buffer_size:,} records, up to {memory / 1e6:,.0f} MB of frames",
    ]
    is_small = not spec.is_image and max(config.hidden_units) <= 128
    threads = 1 if is_small else learner_threads(actors=0)
    return launch(
        PROGRAM, config, make_agent, schedule, summary, threads, game=game, callbacks=callbacks
    )


if __name__ == "__main__":
    cli.run(Config, main)
