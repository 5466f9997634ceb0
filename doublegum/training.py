"""What both programs do with their settings."""

import dataclasses
import secrets
from pathlib import Path

from common.cpus import learner_threads
from common.nets.backend import start_tensorflow
from common.replay import frame_bytes
from common.run import console, runner
from common.run.folder import CONFIG_FILE, RunFolder, read_record
from common.run.launch import launch
from doublegum import environment
from doublegum.config import Config, ContinuousConfig


def run(program: str, config: Config | ContinuousConfig) -> Path | None:
    if config.seed == -1:
        config = dataclasses.replace(config, seed=_drawn_seed(config.run_dir))
    game = environment.make(config)
    if config.get_stats or config.get_random:
        if config.get_stats:
            console.say(environment.statistics(config, game))
        if config.get_random:
            console.say(environment.random_score(config, game))
        return None
    memory = frame_bytes(game.spec, config.replay_size, "replay_size")

    def make_agent(folder: RunFolder) -> runner.Agent:
        start_tensorflow(folder.threads)
        from doublegum.agent import Agent

        return Agent(config, folder)

    schedule = runner.Schedule(
        unit="steps", length=config.max_timesteps, eval_every=config.eval_freq, eval_at_start=True
    )
    summary = [
        f"Game      {game.describe()}",
        f"Agent     {config.policy}, seed {config.seed}",
        f"Replay    {config.replay_size:,} records, up to {memory / 1e6:,.0f} MB of frames",
    ]
    return launch(program, config, make_agent, schedule, summary, learner_threads(actors=0))


def _drawn_seed(run_dir: str | None) -> int:
    """A resumed run keeps the one that it drew."""
    if run_dir and (Path(run_dir).expanduser() / CONFIG_FILE).exists():
        return read_record(Path(run_dir).expanduser())["seed"]
    return secrets.randbelow(10_000)
