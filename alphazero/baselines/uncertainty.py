"""Explores by uncertainty: python -m alphazero.baselines.uncertainty --env=Chain-10"""

from pathlib import Path

from alphazero.baselines.returns.config import Config
from common import cli

PROGRAM = "alphazero.baselines.uncertainty"


def main(config: Config) -> Path:
    """Starts or resumes the run that `config` describes, and returns its folder."""
    # Imported late, so that --help and bad flags are answered at once.
    from alphazero.baselines.returns import environment
    from alphazero.environment import with_map_inside
    from common.nets.backend import start_tensorflow
    from common.replay import frame_bytes
    from common.run import runner
    from common.run.folder import RunFolder
    from common.run.launch import launch
    from common.workers import join_cluster

    config = with_map_inside(config)
    game = environment.make(config)
    memory = frame_bytes(game.spec, config.workers * config.replay_size, "replay_size")

    def make_agent(folder: RunFolder) -> runner.Agent:
        start_tensorflow(folder.threads)
        from alphazero.baselines.returns.agent import Agent

        return Agent(config, folder)

    schedule = runner.Schedule(unit="steps", length=config.t_max)
    if config.max_ep * config.max_ep_len < config.t_max:
        schedule = runner.Schedule(unit="episodes", length=config.max_ep + 1, counted="episodes")
    summary = [
        f"Game      {game.describe()}",
        f"Agent     {config.output} returns, {config.uncer} weights, {config.policy} policy",
        f"Replay    {config.replay_size:,} records a worker, up to {memory / 1e6:,.0f} MB",
    ]
    same = {"output": config.output, "uncer": config.uncer}
    with join_cluster(config.ray_address, config.workers):
        return launch(PROGRAM, config, make_agent, schedule, summary, same_as_start=same)


if __name__ == "__main__":
    cli.run(Config, main)
