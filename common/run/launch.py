"""How every training program runs: folder, agent, starting weights, summary, schedule."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from common.config import RunConfig
from common.run import console, runner
from common.run.folder import RunFolder, claim
from common.run.start_weights import load_start_weights


def launch(
    program: str,
    config: RunConfig,
    make_agent: Callable[[RunFolder], runner.Agent],
    schedule: runner.Schedule,
    summary: Sequence[str],
    threads: int = 1,
    same_as_start: Mapping[str, str] | None = None,
) -> Path:
    """Starts or resumes the run, and returns its folder.

    Args:
      make_agent: should use the folder's `threads`, which a resumed run keeps. The agent may have
        a `close`, and needs a `load_weights` if the config has a `load_model`.
      same_as_start: the settings that the run named by `load_model` must share.
    """
    with claim(program, config) as path, contextlib.ExitStack() as cleanup:
        folder = RunFolder(path, program, config, threads)
        console.say("\n".join([*summary, f"Folder    {path}"]))
        for warning in config.warnings():
            console.warn(warning)
        agent: Any = make_agent(folder)
        if hasattr(agent, "close"):
            cleanup.callback(agent.close)
        if (source := getattr(config, "load_model", None)) and not folder.has_begun:
            load_start_weights(source, agent.load_weights, program=program, **same_as_start or {})
        runner.train(agent, folder, schedule, config.use_tensorboard)
    return path
