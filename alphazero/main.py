"""Trains AlphaZero, or evaluates a planner: python -m alphazero.main --planner=dpw --env=Cliff"""

import dataclasses
import math
from collections.abc import Sequence
from pathlib import Path

from alphazero.config import Config
from common import cli
from common.run.schedule import Callback, Schedule

PROGRAM = "alphazero.main"
_EDGE_BYTES = 40


def main(config: Config, callbacks: Sequence[Callback] = ()) -> Path:
    """Starts or resumes the run that `config` describes, and returns its folder."""
    # Imported late, so that --help and bad flags are answered at once.
    from alphazero import environment
    from alphazero.agent import LearningAgent, PlanningAgent
    from alphazero.replay import BEST_EPISODE_FILE
    from common.envs.check import check_game
    from common.envs.simulator import check_simulator
    from common.envs.symmetries import check_symmetries
    from common.machine.cpus import learner_threads
    from common.machine.limits import frame_bytes, require_memory, require_update_fits
    from common.nets.backend import start_tensorflow
    from common.run.agent import Agent
    from common.run.folder import RunFolder
    from common.run.launch import launch

    config = config.resolved()
    game = check_game(lambda: environment.make(config))
    check_simulator(lambda: environment.make(config))
    if config.plays_itself and config.use_symmetries:
        check_symmetries(lambda: environment.make(config))

    def make_agent(folder: RunFolder) -> Agent:
        if not config.has_network:
            return PlanningAgent(config, folder)
        start_tensorflow(folder.threads)
        from alphazero.board.agent import BoardAgent
        from alphazero.learner import EpochLearner

        if config.plays_itself:
            return BoardAgent(config)
        return LearningAgent(config, folder, EpochLearner(config, game))

    if config.has_network:
        frame_bytes(game.spec, config.data_size, "data_size", beside=4 * game.num_actions)
        widths = [config.n_hidden_units] * config.n_hidden_layers + [game.num_actions]
        require_update_fits(
            game.spec, widths, 2 * config.batch_size, "--batch_size or --n_hidden_units"
        )
        budget, flag, unit, episodes = config.n_mcts, "--n_mcts", "traces", config.n_ep
    else:
        budget, flag, unit = config.budget, "--budget", "simulator calls"
        episodes = config.n_ep and math.ceil(config.n_ep / config.eval_freq) * config.eval_episodes
    trees = config.num_actors if config.plays_itself else 1
    require_memory(trees * budget * game.num_actions * _EDGE_BYTES, "a tree of that size", flag)
    depth = f", up to {config.search_depth:,} steps ahead" if config.search_depth else ""
    summary = [f"Planner   {config.planner}, {budget:,} {unit} a move{depth}"]
    schedule = Schedule(
        unit="episodes",
        length=episodes,
        counted="episodes",
        evaluates_itself=bool(config.eval_freq),
        plays_whole_episodes=not config.has_network,
    )
    threads = 1
    if config.plays_itself:
        summary.append(
            f"Self-play {config.num_actors} games at once, by {config.search}; "
            f"{config.updates_per_game:g} updates a game"
        )
        schedule = dataclasses.replace(
            schedule,
            eval_every=config.eval_freq or None,
            eval_at_start=True,
            evaluates_itself=False,
        )
        threads = learner_threads(actors=config.workers if config.workers > 1 else 0)
    outputs = [BEST_EPISODE_FILE, *(["trees"] if config.visualize else [])]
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
