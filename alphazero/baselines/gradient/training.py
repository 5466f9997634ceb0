"""What both programs do with their settings."""

from pathlib import Path

from alphazero import environment
from alphazero.baselines.gradient.config import GPOMDPConfig, TRPOConfig
from common.errors import UsageError
from common.nets.backend import start_tensorflow
from common.run.folder import RunFolder
from common.run.launch import launch
from common.run.runner import Agent, Schedule


def run(program: str, config: TRPOConfig | GPOMDPConfig) -> Path:
    config = environment.with_map_inside(config)
    game = environment.make(config, config.horizon, continuous=None)
    if game.spec.is_image:
        raise UsageError(f"{config.env} shows images, and {program} reads only vectors")

    def make_agent(folder: RunFolder) -> Agent:
        start_tensorflow(folder.threads)
        from alphazero.baselines.gradient.gpomdp_agent import GPOMDP
        from alphazero.baselines.gradient.trpo_agent import TRPO

        return TRPO(config, folder) if isinstance(config, TRPOConfig) else GPOMDP(config, folder)

    if isinstance(config, TRPOConfig):
        unit, length = "steps", config.max_timesteps
        period = config.checkpoint_freq * config.timesteps_per_batch
    else:
        unit, length, period = "epochs", config.n_epochs, config.eval_frequency
    schedule = Schedule(
        unit=unit,
        counted=unit,
        length=length,
        eval_every=period,
        save_every=period,
        eval_at_start=True,
    )
    summary = [f"Game      {game.describe()}", f"Episodes  are cut at {game.step_limit:,} steps"]
    return launch(program, config, make_agent, schedule, summary)
