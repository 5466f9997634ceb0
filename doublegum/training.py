"""What both programs do with their settings."""

import dataclasses
import math
import secrets
from collections.abc import Sequence
from pathlib import Path

from common.config import most_records
from common.envs.check import check_game
from common.machine.cpus import learner_threads
from common.machine.limits import frame_bytes, require_update_fits
from common.nets.backend import start_tensorflow
from common.run import agent, console
from common.run.folder import RunFolder
from common.run.launch import launch
from common.run.record import find_record
from common.run.schedule import Callback, Schedule
from doublegum import environment
from doublegum.config import Config, ContinuousConfig


def run(
    program: str, config: Config | ContinuousConfig, callbacks: Sequence[Callback]
) -> Path | None:
    if config.seed == -1:
        config = dataclasses.replace(config, seed=_drawn_seed(config.run_dir))
    game = check_game(lambda: environment.make(config))
    if config.get_stats or config.get_random:
        if config.get_stats:
            console.say(environment.statistics(config, game))
        if config.get_random:
            console.say(environment.random_score(config, game))
        return None
    records = most_records(config.replay_size, config.max_timesteps, config.max_env_steps)
    memory = frame_bytes(game.spec, records, "replay_size")
    if isinstance(config, Config):
        widths, copies, flags = [*config.network, game.num_actions], 1, "--batch_size or --network"
    else:
        widths, copies = [*max(config.actor, config.critic, key=sum), 1], 1 + config.critics
        flags = "--batch_size, --actor, --critic or --ensemble"
    flat = dataclasses.replace(game.spec, frame_shape=(math.prod(game.spec.frame_shape),))
    require_update_fits(flat, widths, config.batch_size, flags, copies)

    def make_agent(folder: RunFolder) -> agent.Agent:
        start_tensorflow(folder.threads)
        from doublegum.agent import Agent

        return Agent(config, folder)

    schedule = Schedule(
        unit="steps",
        length=config.max_timesteps,
        eval_every=config.eval_freq,
        eval_at_start=True,
        warm_up=config.start_timesteps,
    )
    summary = [
        f"Agent     {config.policy}, seed {config.seed}",
        f"Replay    {config.replay_size:,} records, up to {memory / 1e6:,.0f} MB of frames",
    ]
    threads = learner_threads(actors=0)
    outputs = ["videos"] * config.video + ["td"] * config.log_td
    return launch(
        program,
        config,
        make_agent,
        schedule,
        summary,
        threads,
        game=game,
        outputs=outputs,
        callbacks=callbacks,
    )


def _drawn_seed(run_dir: str | None) -> int:
    """A resumed run keeps the one that it drew."""
    return record["seed"] if (record := find_record(run_dir)) else secrets.randbelow(10_000)
