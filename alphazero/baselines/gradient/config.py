"""The settings of TRPO and of GPOMDP."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

from alphazero.config import GameConfig
from common.config import option
from common.flags import options

_LAYERS = "Hidden tanh layers of the policy; 0 makes it linear."
AUTHORS_HORIZON = 100


@dataclasses.dataclass(frozen=True, kw_only=True)
class GradientConfig(GameConfig):
    env: str = options.game(
        "RaceStrategy-v0", "The game: any that alphazero.main takes, or one with Box actions."
    )
    scale_reward: bool = option(
        True, "In RaceStrategy, a lap pays 1 - time / 100 in place of 1 - time."
    )
    max_episode_steps: int | None = options.horizon(
        "horizon", "On the authors' games, wrapped ids and Atari the default is 100."
    )
    gamma: float = option(0.99, "Discount of one step.", at_least=0, at_most=1)

    @classmethod
    def defaults_for(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        return cls.horizon_on_their_games(given, AUTHORS_HORIZON)

    @property
    def widths(self) -> list[int]:
        raise NotImplementedError


@dataclasses.dataclass(frozen=True, kw_only=True)
class TRPOConfig(GradientConfig):
    PROGRAM_LENGTH: ClassVar[tuple[str, ...]] = ("max_timesteps",)

    seed: int = options.seed(8)
    max_timesteps: int | None = options.length(402_000, "Length of the run, in steps.")
    timesteps_per_batch: int = option(2000, "Steps of one iteration.", at_least=1, at_most=10**7)
    max_kl: float = option(
        0.001, "Size of the trust region: the largest mean KL divergence of one update.", above=0
    )
    num_layers: int = option(1, _LAYERS, at_least=0, at_most=100)
    num_hidden: int = options.width(8, "Units in each hidden layer.")
    checkpoint_freq: int = option(
        50, "Iterations between evaluations; the run is saved at each.", at_least=1
    )
    eval_episodes: int = option(
        50, "Episodes of one evaluation, whose actions are sampled from the policy.", at_least=1
    )

    @property
    def widths(self) -> list[int]:
        return [self.num_hidden] * self.num_layers


@dataclasses.dataclass(frozen=True, kw_only=True)
class GPOMDPConfig(GradientConfig):
    PROGRAM_LENGTH: ClassVar[tuple[str, ...]] = ("n_epochs",)

    n_epochs: int | None = options.length(200, "Length of the run, in updates.")
    batch_size: int = options.batch(20, "Episodes of one update.")
    lr: float = option(0.1, "Learning rate of the gradient ascent.", above=0)
    n_hidden_layers: int = option(2, _LAYERS, at_least=0, at_most=100)
    n_hidden_units: int = options.width(16, "Units in each hidden layer.")
    eval_frequency: int = option(20, "Updates between evaluations.", at_least=1)
    eval_episodes: int = option(
        20, "Episodes of one evaluation, whose actions are greedy.", at_least=1
    )

    @property
    def widths(self) -> list[int]:
        return [self.n_hidden_units] * self.n_hidden_layers
