"""The settings of the planners, and those of the games, which the baselines share."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from alphazero.names import game_id, is_authors_game, unused_flags
from alphazero.planning.planners import PLANNERS, find_planner, planner_name
from common.config import DeepConfig, Measures, TwoPlayerConfig, WorkersConfig, option
from common.errors import UsageError
from common.flags import options

_WITHOUT_NETWORK = {"n_ep": 1, "eval_freq": 20}
MOERLANDS_HORIZON, LIKMETAS_HORIZON = 300, 50
_NETWORK_DEPTH = 1000  # A kept tree can deepen with every move, and a trace costs its depth.
_NETWORK_FLAGS = (
    "n_mcts temp bootstrap_last_state_value eval_search "
    "lr batch_size data_size n_epochs n_hidden_layers n_hidden_units torso optimizer weight_decay"
)
_SELF_PLAY_FLAGS = (
    "search num_actors dirichlet_alpha dirichlet_fraction updates_per_game "
    "opening_moves use_symmetries td_lambda lr_halving_updates"
)
_BOARD = {  # What AlphaZero gets in a game of two players.
    "n_ep": 5000,
    "eval_freq": 250,
    "eval_episodes": 20,
    "n_mcts": 100,
    "c": 1.25,
    "lr": 0.002,
    "weight_decay": 1e-4,
    "batch_size": 128,
    "data_size": 50_000,
    "n_hidden_units": 32,
}
_VECTOR_UNITS = 128


@dataclasses.dataclass(frozen=True, kw_only=True)
class GameConfig(DeepConfig):
    EXPLORES: ClassVar[bool] = False  # If true, Chain and Toy are the uncertainty agent's games.

    env: str = options.game(
        "CartPole-v1",
        "The game: Taxi, TaxiEasy, RiverSwim, RiverSwim-continuous, Cliff, RaceStrategy, Trading, "
        "Chain, Chain-25, Toy; a Gymnasium id, with wrappers as in CartPole-v1r; or module:Id.",
    )
    grid: str = option("grid", "The Taxi's map: grid, grid2, grid3, or a file.")
    chain_dim: float = option(10.0, "Length of the river in RiverSwim-continuous.", at_least=1)
    fail_prob: float = option(
        0.4,
        "In RiverSwim-continuous, the chance that a stroke upstream fails.",
        at_least=0,
        at_most=1,
    )
    scale_reward: bool = option(
        False, "In RaceStrategy, a lap pays 1 - time / 100 in place of 1 - time."
    )

    @classmethod
    def horizon_on_their_games(cls, given: Mapping[str, Any], steps: int) -> dict[str, Any]:
        is_theirs = is_authors_game(cls.value_in(given, "env")) or cls.family_of(given) == "atari"
        return cls.authors_horizon(given, steps) if is_theirs else {}

    def resolved(self) -> Self:
        """Replaces the name of a Taxi's map by the map."""
        if not game_id(self.env).startswith("MazeTaxi"):
            return self
        from alphazero.games.taxi import read_layout  # Late, so that --help is answered at once.

        kwargs = dict(self.env_kwargs)
        grid = read_layout(str(kwargs.pop("grid", self.grid)))
        return dataclasses.replace(self, grid=grid, env_kwargs=kwargs)

    def unused(self) -> dict[str, str]:
        return super().unused() | unused_flags(self.env)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(WorkersConfig, TwoPlayerConfig, GameConfig):
    """For `alphazero.main`. The defaults are Moerland's with a network, and otherwise Likmeta's."""

    VARIANTS: ClassVar[tuple[str, ...]] = ("planner",)
    PROGRAM_LENGTH: ClassVar[tuple[str, ...]] = ("n_ep",)
    PRESET_FLAG: ClassVar[str] = "planner"

    planner: str = option(
        "alphazero",
        f"The planner: {', '.join(PLANNERS)}, or module:Class for your own. Of the built-in ones, "
        "the two AlphaZeros train a network, and the others are only evaluated.",
        names_code=True,
    )
    n_ep: int | None = options.length(
        500,
        "Length of the run, in training episodes. A planner without a network plays none: it is "
        "evaluated once for each --eval_freq of them, and its default is 1.",
    )
    max_episode_steps: int | None = options.horizon(
        "max_ep_len",
        "On the authors' games, wrapped ids and Atari the default is 300, or 50 without a network.",
    )
    search_depth: int | None = option(
        None,
        "Steps that a planner looks ahead; None is no limit. On games that are not the authors', "
        "the default is 1,000, or 50 without a network.",
        at_least=1,
        at_most=options.LONGEST_EPISODE,
    )
    eval_freq: int = option(
        0,
        "Training episodes between evaluations, starting before the first; 0 turns them off. "
        "Without a network the default is 20.",
        at_least=0,
    )
    eval_episodes: int = option(50, "Episodes of one evaluation.", at_least=1)
    eval_search: bool = option(
        True,
        "Search in evaluations. If false, the agent takes the action of the network's largest "
        "prior.",
    )
    workers: int = options.workers(
        "Processes that play evaluation episodes, on which no result depends. With two players, "
        "those that play the games of self-play.",
        may_change=True,
    )
    use_sampler: bool = option(
        False,
        "With --planner=ensemble, the workers simulate particles in place of whole episodes.",
        may_change=True,
    )
    visualize: bool = option(False, "Draw each episode's first tree into trees/.", may_change=True)

    c: float = option(1.5, "The exploration constant of UCB1, UCB-V and pUCT.", at_least=0)
    gamma: float = option(1.0, "Discount of one step.", at_least=0, at_most=1)
    depth_based_bias: bool = option(
        False, "Make the exploration constant c gamma^d / (1 - gamma) at depth d."
    )
    variance: bool = option(
        False, "Select actions by UCB-V, which uses the variance of returns, in place of UCB1."
    )
    alpha: float = option(0.6, "Exponent of progressive widening.", above=0, at_most=1)
    particles: int = option(
        10, "Particles in each node of the ensemble planner.", at_least=1, at_most=10_000
    )
    budget: int = option(
        1000,
        "Simulator calls for each decision of a planner without a network.",
        at_least=1,
        at_most=10**7,
    )
    budget_scheduler: bool = option(False, "Give step t the share (1 - 5 / horizon)^t of --budget.")
    min_budget: int = option(
        1, "The least budget that --budget_scheduler gives a step.", at_least=1
    )

    n_mcts: int = option(
        25,
        "Traces (MCTS simulations) for each decision of a planner with a network.",
        at_least=1,
        at_most=10**7,
    )
    temp: float = option(
        1.0,
        "Temperature of the policy target: visit counts are raised to 1 / temp. Moerland's flag "
        "of this name is the exponent itself. With two players, it is that of the opening moves.",
        at_least=0,
    )
    bootstrap_last_state_value: bool = option(
        True,
        "Let a search with a network look past the episode's horizon. If false, a node at the "
        "horizon is worth 0.",
    )
    lr: float = option(0.001, "Learning rate of the network.", above=0)
    batch_size: int = options.batch(32)
    data_size: int = option(1000, "Positions that the replay holds.", at_least=1, at_most=10**8)
    n_epochs: int = option(1, "Passes over the replay after each episode.", at_least=1)
    n_hidden_layers: int = option(
        2,
        "Hidden layers of the network; with two players, residual blocks.",
        at_least=0,
        at_most=100,
    )
    n_hidden_units: int = options.width(128, "Units in each hidden layer, or channels on a board.")
    weight_decay: float = option(0.0, "Weight of the sum of the squared parameters.", at_least=0)
    value_scale: float = option(
        1.0,
        "The size of a large return. Errors of the value are divided by it. With two players, the "
        "default is the largest result of some random games.",
        above=0,
    )

    search: Literal["puct", "gumbel"] = option(
        "puct", "With two players, the selection rule: pUCT, or Gumbel's sequential halving."
    )
    num_actors: int = options.actors(32, "With two players, the games that are played at once")
    dirichlet_alpha: float = option(
        1.0, "With two players, the concentration of pUCT's noise at the root.", above=0
    )
    dirichlet_fraction: float = option(
        0.25, "With two players, the share of that noise in the prior.", at_least=0, at_most=1
    )
    updates_per_game: float = option(
        3.0, "With two players, the updates for each game of self-play.", above=0, at_most=10_000
    )
    td_lambda: float = option(
        1.0,
        "With two players, the value target is the game's result if this is 1. Below that, it is "
        "the TD(lambda) mixture of the result with the search's values, from which long games are "
        "learnt sooner.",
        at_least=0,
        at_most=1,
    )
    lr_halving_updates: int = option(
        10_000,
        "With two players, the learning rate after t updates is --lr / (1 + t / this).",
        at_least=1,
    )

    @classmethod
    def measures(cls, settings: Mapping[str, Any]) -> Measures:
        if find_planner(settings["planner"]).has_network:
            return Measures("traces", can_search=True, evaluation_searches=settings["eval_search"])
        return Measures("simulator calls", can_search=True, evaluation_searches=True)

    @classmethod
    def preset_in(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Plots call this on any run's record, so it must not import a user's planner."""
        entry = PLANNERS.get(planner_name(cls.value_in(given, "planner")))
        if entry and not entry.has_network:
            return dict(_WITHOUT_NETWORK)
        return dict(_BOARD) if given.get("players") == 2 else {}

    @classmethod
    def defaults_for(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        has_network = find_planner(cls.value_in(given, "planner")).has_network
        defaults: dict[str, Any] = {} if has_network else _WITHOUT_NETWORK
        if not is_authors_game(cls.value_in(given, "env")) and (board := cls.board_in(given)):
            if has_network:
                defaults = _BOARD | {"value_scale": board.largest_result}
                defaults["opening_moves"] = math.ceil(board.length / 2)
                defaults |= {} if board.cells else {"n_hidden_units": _VECTOR_UNITS}
            return defaults | {"players": 2}
        theirs = MOERLANDS_HORIZON if has_network else LIKMETAS_HORIZON
        depth = _NETWORK_DEPTH if has_network else LIKMETAS_HORIZON
        return defaults | (cls.horizon_on_their_games(given, theirs) or {"search_depth": depth})

    def __post_init__(self) -> None:
        object.__setattr__(self, "planner", planner_name(self.planner))
        super().__post_init__()
        self.require_at_most("batch_size", "data_size")
        if self.depth_based_bias and self.gamma == 1:
            raise UsageError("--depth_based_bias divides by 1 - gamma; lower --gamma")
        is_short = (self.max_episode_steps or math.inf) <= 5
        if self.budget_scheduler and (is_short or self.min_budget >= self.budget):
            raise UsageError(
                "--budget_scheduler needs a horizon above 5, and --min_budget below --budget"
            )
        if not self.has_network and not self.eval_freq:
            raise UsageError(f"--planner={self.planner} only evaluates; --eval_freq cannot be 0")
        if self.use_sampler and not find_planner(self.planner).is_ensemble:
            raise UsageError("--use_sampler needs --planner=ensemble")
        if self.players == 2 and self.planner not in ("alphazero", "uct"):
            raise UsageError(
                f"{self.env} is a game of two players, which --planner={self.planner} cannot play; "
                "use alphazero or uct"
            )
        if self.plays_itself and not self.temp:
            raise UsageError("self-play needs --temp above 0; --opening_moves=0 samples no move")

    def may_change(self, name: str) -> bool:
        return super().may_change(name) and not (name == "workers" and self.plays_itself)

    @property
    def plays_itself(self) -> bool:
        return self.players == 2 and self.has_network

    @property
    def has_network(self) -> bool:
        return find_planner(self.planner).has_network

    def unused(self) -> dict[str, str]:
        planner, unused = find_planner(self.planner), super().unused()
        if self.has_network:
            unused["budget budget_scheduler variance"] = "a planner without a network"
        else:
            unused[_NETWORK_FLAGS] = "a planner with a network"
        if not planner.widens:
            unused["alpha"] = "a planner that widens"
        if not planner.is_ensemble:
            unused["particles"] = "--planner=ensemble"
        if not self.plays_itself:
            unused[_SELF_PLAY_FLAGS] = "--planner=alphazero and a game of two players"
        else:
            single = "n_epochs search_depth depth_based_bias bootstrap_last_state_value visualize"
            unused[single] = "a game of one player"
            if self.search == "gumbel":
                unused["c temp dirichlet_alpha dirichlet_fraction"] = "--search=puct"
        if not self.eval_freq:
            unused["workers " * (not self.plays_itself) + "eval_episodes eval_search"] = (
                "--eval_freq"
            )
        if not self.budget_scheduler:
            unused["min_budget"] = "--budget_scheduler"
        return unused
