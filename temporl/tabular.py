"""Trains tabular Q or t-Q on a grid: python -m temporl.tabular --agent=sq --env=lava3"""

from collections.abc import Sequence
from pathlib import Path

from common import cli
from common.run.schedule import Callback, Schedule
from temporl.config import TabularConfig as Config

PROGRAM = "temporl.tabular"


def main(config: Config, callbacks: Sequence[Callback] = ()) -> Path:
    """Starts or resumes the run that `config` describes, and returns its folder."""
    # Imported late, so that --help and bad flags are answered at once.
    from common.envs.check import check_game
    from common.run.launch import launch
    from temporl.tabular_agent import TabularAgent, make_gymnasium_game

    game = check_game(lambda: make_gymnasium_game(config))
    agent = TabularAgent(config)
    schedule = Schedule(
        unit="episodes",
        length=config.episodes and config.episodes + 1,
        eval_every=config.eval_eps,
        eval_offset=1,
        plays_whole_episodes=True,
    )
    summary = [f"Agent     {config.agent}"]
    return launch(
        PROGRAM, config, lambda folder: agent, schedule, summary, game=game, callbacks=callbacks
    )


if __name__ == "__main__":
    cli.run(Config, main)
