"""What both programs do with their settings."""

from collections.abc import Sequence
from pathlib import Path

from alphazero.baselines.gradient import environment
from alphazero.baselines.gradient.config import GPOMDPConfig, TRPOConfig
from common.envs.check import check_game
from common.machine.limits import require_update_fits
from common.nets.backend import start_tensorflow
from common.run.agent import Agent
from common.run.folder import RunFolder
from common.run.launch import launch
from common.run.schedule import Callback, Schedule


def run(program: str, config: TRPOConfig | GPOMDPConfig, callbacks: Sequence[Callback]) -> Path:
    config = config.resolved()
    game = check_game(lambda: environment.make(config))

    def make_agent(folder: RunFolder) -> Agent:
        start_tensorflow(folder.threads)
        from alphazero.baselines.gradient.gpomdp_agent import GPOMDP
        from alphazero.baselines.gradient.trpo_agent import TRPO

        return TRPO(config, folder) if isinstance(config, TRPOConfig) else GPOMDP(config, folder)

    if isinstance(config, TRPOConfig):
        unit, length = "steps", config.max_timesteps
        period = config.checkpoint_freq * config.timesteps_per_batch
        rows, flags = config.timesteps_per_batch, "--timesteps_per_batch or --num_hidden"
        warm_up, copies = rows - 1, 2
    else:
        unit, length, period = "epochs", config.n_epochs, config.eval_frequency
        # Each step of an episode has a gradient of its own, and few episodes are very long.
        rows, flags, warm_up = 1, "--n_hidden_units or --n_hidden_layers", 0
        copies = min(game.step_limit or 1000, 1000)
    require_update_fits(game.spec, [*config.widths, 1], rows, flags, copies)
    schedule = Schedule(
        unit=unit,
        counted=unit,
        length=length,
        warm_up=warm_up,
        eval_every=period,
        save_every=period,
        eval_at_start=True,
    )
    return launch(
        program,
        config,
        make_agent,
        schedule,
        game=game,
        outputs=["policy.png"],
        callbacks=callbacks,
    )
