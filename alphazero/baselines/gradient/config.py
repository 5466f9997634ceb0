"""The settings of TRPO and of GPOMDP."""

import dataclasses

from alphazero.config import GameConfig
from common.config import option

_LAYERS = "Tanh layers; 0 is linear."


@dataclasses.dataclass(frozen=True, kw_only=True)
class GradientConfig(GameConfig):
    env: str = option("RaceStrategy-v0", "As for alphazero.main; Box actions work too.")
    scale_reward: bool = option(True, "The race pays 1 - time / 100, and not 1 - time.")
    horizon: int = option(100, "Steps after which an episode is cut.", at_least=1, at_most=10**6)
    gamma: float = option(0.99, "Discount of one step.", at_least=0, at_most=1)
    load_model: str | None = option(
        None, "A run folder of this program, whose weights a new run starts from.", may_change=True
    )

    @property
    def widths(self) -> list[int]:
        raise NotImplementedError


@dataclasses.dataclass(frozen=True, kw_only=True)
class TRPOConfig(GradientConfig):
    seed: int = option(8, "Seed of every random stream.", at_least=0)
    max_timesteps: int = option(402_000, "Length of the run.", at_least=1, may_change=True)
    timesteps_per_batch: int = option(2000, "Steps of one iteration.", at_least=1, at_most=10**7)
    max_kl: float = option(0.001, "Delta, the size of the trust region.", above=0)
    num_layers: int = option(1, _LAYERS, at_least=0, at_most=100)
    num_hidden: int = option(8, "Units in each.", at_least=1, at_most=8192)
    checkpoint_freq: int = option(50, "Iterations between evaluations, and saves.", at_least=1)
    eval_episodes: int = option(50, "Sampled episodes of one evaluation.", at_least=1)

    @property
    def widths(self) -> list[int]:
        return [self.num_hidden] * self.num_layers


@dataclasses.dataclass(frozen=True, kw_only=True)
class GPOMDPConfig(GradientConfig):
    n_epochs: int = option(200, "Length of the run, in updates.", at_least=1, may_change=True)
    batch_size: int = option(20, "Episodes of one update.", at_least=1)
    lr: float = option(0.1, "Rate of the gradient ascent.", above=0)
    n_hidden_layers: int = option(2, _LAYERS, at_least=0, at_most=100)
    n_hidden_units: int = option(16, "Units in each.", at_least=1, at_most=8192)
    eval_frequency: int = option(20, "Updates between evaluations.", at_least=1)
    eval_episodes: int = option(20, "Greedy episodes of one evaluation.", at_least=1)

    @property
    def widths(self) -> list[int]:
        return [self.n_hidden_units] * self.n_hidden_layers
