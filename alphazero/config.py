"""The settings of the planners, and those of the games, which the baselines share."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from common.config import RunConfig, option
from common.errors import UsageError

_WITHOUT_NETWORK = ("uct", "dpw", "open_loop", "particle1", "particle2", "particle3", "ensemble")
_NETWORK_FLAGS = (
    "n_mcts temp bootstrap_last_state_value eval_search "
    "lr batch_size data_size n_epochs n_hidden_layers n_hidden_units"
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class GameConfig(RunConfig):
    EXPLORES: ClassVar[bool] = False  # Whose Chain and Toy are meant.

    env: str = option(
        "CartPole-v1",
        "Taxi, TaxiEasy, RiverSwim, RiverSwim-continuous, Cliff, RaceStrategy, Trading, Chain, "
        "Chain-25, Toy; a Gymnasium id, with wrappers as in CartPole-v1r; or module:Id.",
    )
    grid: str = option("grid", "The Taxi's map: grid, grid2, grid3, or a file.")
    chain_dim: float = option(10.0, "Length of the continuous river.", at_least=1)
    fail_prob: float = option(0.4, "Chance that a stroke upstream fails.", at_least=0, at_most=1)
    scale_reward: bool = option(False, "The race pays 1 - time / 100, and not 1 - time.")

    def unused(self) -> dict[str, str]:
        from alphazero.environment import unused_flags

        return unused_flags(self)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(GameConfig):
    """Of `alphazero.main`. With a network the defaults are Moerland's, and otherwise Likmeta's."""

    PRESET_FLAG: ClassVar[str] = "planner"
    PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        name: {"n_ep": 1, "max_ep_len": 50, "eval_freq": 20} for name in _WITHOUT_NETWORK
    }

    planner: Literal[
        "alphazero",
        "alphazero_dpw",
        "uct",
        "dpw",
        "open_loop",
        "particle1",
        "particle2",
        "particle3",
        "ensemble",
    ] = option("alphazero", "The first two learn a network; the others are only evaluated.")
    n_ep: int = option(
        500,
        "Training episodes. Without a network: 1, and none is played.",
        at_least=1,
        may_change=True,
    )
    max_ep_len: int = option(300, "The horizon. Without a network: 50.", at_least=1, at_most=10**6)
    eval_freq: int = option(
        0,
        "Evaluate before every such episode, from 0; 0 is never. Without a network: 20.",
        at_least=0,
    )
    eval_episodes: int = option(50, "Episodes of one evaluation.", at_least=1)
    eval_search: bool = option(True, "Evaluate a network with search, and not by its prior.")
    workers: int = option(
        1, "Processes that evaluate; no result depends on it.", at_least=1, may_change=True
    )
    use_sampler: bool = option(
        False, "The workers extend the ensemble's particles instead.", may_change=True
    )
    ray_address: str | None = option(
        None, "HOST:PORT of a running Ray cluster for the workers.", may_change=True
    )
    visualize: bool = option(False, "Draw each episode's first tree into trees/.", may_change=True)

    c: float = option(1.5, "The exploration constant.", at_least=0)
    gamma: float = option(1.0, "Discount of one step.", at_least=0, at_most=1)
    depth_based_bias: bool = option(False, "At depth d, use c gamma^d / (1 - gamma).")
    variance: bool = option(False, "Select by UCB-V, and not by UCB1.")
    alpha: float = option(0.6, "Exponent of the widening.", above=0, at_most=1)
    particles: int = option(10, "P, in each node of the ensemble.", at_least=1, at_most=10_000)
    budget: int = option(1000, "Simulator calls for each decision.", at_least=1, at_most=10**7)
    budget_scheduler: bool = option(False, "Step t gets the share (1 - 5 / horizon)^t of it.")
    min_budget: int = option(1, "The least that the scheduler gives.", at_least=1)

    n_mcts: int = option(25, "Traces for each decision of a network.", at_least=1, at_most=10**7)
    temp: float = option(
        1.0, "Counts are raised to 1 / temp; Moerland's flag is the exponent itself.", at_least=0
    )
    bootstrap_last_state_value: bool = option(
        True, "The search looks past the horizon. Otherwise a node there is worth 0."
    )
    lr: float = option(0.001, "Rate of RMSprop.", above=0)
    batch_size: int = option(32, "Rows in one update.", at_least=1)
    data_size: int = option(1000, "Rows kept to learn from.", at_least=1, at_most=10**8)
    n_epochs: int = option(1, "Passes over them after each episode.", at_least=1)
    n_hidden_layers: int = option(2, "Of the network.", at_least=0, at_most=100)
    n_hidden_units: int = option(128, "In each of them.", at_least=1, at_most=8192)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_at_most("batch_size", "data_size")
        if self.depth_based_bias and self.gamma == 1:
            raise UsageError("--depth_based_bias divides by 1 - gamma; lower --gamma")
        if self.budget_scheduler and (self.max_ep_len <= 5 or self.min_budget >= self.budget):
            raise UsageError(
                "--budget_scheduler needs --max_ep_len above 5, and --min_budget below --budget"
            )
        if not self.has_network and not self.eval_freq:
            raise UsageError(f"--planner={self.planner} only evaluates; --eval_freq cannot be 0")
        if self.use_sampler and self.planner != "ensemble":
            raise UsageError("--use_sampler needs --planner=ensemble")
        if self.ray_address and self.workers == 1:
            raise UsageError("--ray_address places workers; it needs --workers=2 or more")

    @property
    def has_network(self) -> bool:
        return self.planner not in _WITHOUT_NETWORK

    def unused(self) -> dict[str, str]:
        planner, unused = self.planner, super().unused()
        if self.has_network:
            unused["budget budget_scheduler variance"] = "a planner without a network"
        else:
            unused[_NETWORK_FLAGS] = "a planner with a network"
        if not planner.endswith("dpw") and not planner.startswith("particle"):
            unused["alpha"] = "a planner that widens"
        if planner != "ensemble":
            unused["particles"] = "--planner=ensemble"
        if not self.eval_freq:
            unused["workers eval_episodes eval_search"] = "--eval_freq"
        if not self.budget_scheduler:
            unused["min_budget"] = "--budget_scheduler"
        return unused
