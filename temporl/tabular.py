"""Trains tabular Q or t-Q on a grid: python -m temporl.tabular --agent=sq --env=lava3"""

from pathlib import Path

from common import cli
from temporl.config import TabularConfig as Config

PROGRAM = "temporl.tabular"


def main(config: Config) -> Path:
    """Starts or resumes the run that `config` describes, and returns its folder."""
    # Imported late, so that --help and bad flags are answered at once.
    from common.run import runner
    from common.run.launch import launch
    from temporl.tabular_agent import TabularAgent

    agent = TabularAgent(config)
    schedule = runner.Schedule(
        unit="episodes", length=config.episodes + 1, eval_every=config.eval_eps, eval_offset=1
    )
    summary = [f"Game      {config.env}", f"Agent     {config.agent}"]
    same = {"agent": config.agent}
    return launch(PROGRAM, config, lambda folder: agent, schedule, summary, same_as_start=same)


if __name__ == "__main__":
    cli.run(Config, main)
