"""How the three programs run: summary, folder, starting weights, and the common schedule."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from common.run import console, runner
from common.run.folder import RunFolder, claim
from common.run.start_weights import load_start_weights
from temporl.config import Config, ContinuousConfig, TabularConfig


class LoadableAgent(runner.Agent, Protocol):
    def load_weights(self, path: Path) -> None: ...


def run(
    program: str,
    config: Config | ContinuousConfig | TabularConfig,
    make_agent: Callable[[int], LoadableAgent],
    schedule: runner.Schedule,
    summary: Sequence[str],
    threads: int = 1,
) -> Path:
    """`make_agent` is given the run's thread count, which a resumed run keeps."""
    with claim(program, config) as path:
        folder = RunFolder(path, program, config, threads)
        agent = make_agent(folder.threads)
        if config.load_model is not None and not folder.has_begun:
            load_start_weights(
                config.load_model, agent.load_weights, program=program, agent=config.agent
            )
        console.say("\n".join([*summary, f"Folder    {path}"]))
        runner.train(agent, folder, schedule, config.use_tensorboard)
    return path
