"""Explores by uncertainty: python -m alphazero.baselines.uncertainty --env=Chain-10"""

import math
from collections.abc import Sequence
from pathlib import Path

from alphazero.baselines.returns.config import Config
from common import cli
from common.run.schedule import Callback, Schedule

PROGRAM = "alphazero.baselines.uncertainty"


def main(config: Config, callbacks: Sequence[Callback] = ()) -> Path:
    """Starts or resumes the run that `config` describes, and returns its folder."""
    # Imported late, so that --help and bad flags are answered at once.
    from alphazero.baselines.returns import environment
    from common.envs.check import check_game
    from common.machine.limits import frame_bytes, require_update_fits
    from common.nets.backend import start_tensorflow
    from common.run import agent
    from common.run.folder import RunFolder
    from common.run.launch import launch

    config = config.resolved()
    game = check_game(lambda: environment.make(config))
    memory = frame_bytes(game.spec, config.workers * config.replay_size, "replay_size")
    widths = [config.n_hidden] * (config.n_layers - 1) + [config.n_bins]
    copies = game.num_actions * config.workers  # There is an MLP for each action.
    require_update_fits(game.spec, widths, config.batch_size, "--batch_size or --n_hidden", copies)

    def make_agent(folder: RunFolder) -> agent.Agent:
        start_tensorflow(folder.threads)
        from alphazero.baselines.returns.agent import Agent

        return Agent(config, folder)

    most_steps = (config.max_ep or math.inf) * (game.step_limit or math.inf)
    ends_by_episodes = config.max_ep and most_steps < (config.t_max or math.inf)
    schedule = Schedule(
        unit="episodes" if ends_by_episodes else "steps",
        counted="episodes" if ends_by_episodes else "steps",
        length=(config.max_ep or 0) + 1 if ends_by_episodes else config.t_max,
        evaluates_itself=bool(config.n_eval),
        plays_whole_episodes=True,
    )
    summary = [
        f"Agent     {config.output} returns, {config.uncer} weights, {config.policy} policy",
        f"Replay    {config.replay_size:,} records a worker, up to {memory / 1e6:,.0f} MB",
    ]
    return launch(
        PROGRAM,
        config,
        make_agent,
        schedule,
        summary,
        game=game,
        outputs=["plots"],
        callbacks=callbacks,
    )


if __name__ == "__main__":
    cli.run(Config, main)
