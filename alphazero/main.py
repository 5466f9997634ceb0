"""Trains AlphaZero, or evaluates a planner: python -m alphazero.main --planner=dpw --env=Cliff"""

import math
from pathlib import Path

from alphazero.config import Config
from common import cli

PROGRAM = "alphazero.main"


def main(config: Config) -> Path:
    """Starts or resumes the run that `config` describes, and returns its folder."""
    # Imported late, so that --help and bad flags are answered at once.
    from alphazero import environment
    from alphazero.agent import LearningAgent, PlanningAgent
    from common.envs.simulator import check_simulator
    from common.nets.backend import start_tensorflow
    from common.replay import frame_bytes
    from common.run import runner
    from common.run.folder import RunFolder
    from common.run.launch import launch
    from common.workers import join_cluster

    config = environment.with_map_inside(config)
    game = environment.make(config, config.max_ep_len)
    check_simulator(lambda: environment.make(config, config.max_ep_len))

    def make_agent(folder: RunFolder) -> runner.Agent:
        if not config.has_network:
            return PlanningAgent(config, folder)
        start_tensorflow(folder.threads)
        from alphazero.learner import Learner

        return LearningAgent(config, folder, Learner(config, game))

    if config.has_network:
        frame_bytes(game.spec, config.data_size, "data_size")
        effort, episodes = f"{config.n_mcts:,} traces", config.n_ep
    else:
        effort = f"{config.budget:,} simulator calls"
        episodes = math.ceil(config.n_ep / config.eval_freq) * config.eval_episodes
    summary = [
        f"Game      {game.describe()}",
        f"Planner   {config.planner}, {effort} a move, for up to {game.step_limit:,} moves",
    ]
    schedule = runner.Schedule(unit="episodes", length=episodes, counted="episodes")
    with join_cluster(config.ray_address, config.workers):
        return launch(PROGRAM, config, make_agent, schedule, summary)


if __name__ == "__main__":
    cli.run(Config, main)
