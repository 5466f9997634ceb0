"""Every setting of pi-HIW. The defaults are the authors', and were chosen for gridworlds."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from common.config import DeepConfig, Measures, Optimizer, WorkersConfig, option
from common.errors import UsageError
from common.flags import options
from common.learning.support import LOG_SUPPORT_END, Support

_FLAT: dict[str, Any] = {"hierarchical": False}
_NO_VALUE = {"compute_value": False, "use_value": False, "tree_policy_counts_temp": None}
_MODERN_LEARNING = {
    "scale_pixels": True,
    "zero_heads": True,
    "optimizer": "adam",
    "learning_rate": 0.0005,
    "regularization_factor": 1e-5,
    "log_value": True,
    "value_classification_min": -8.0,
    "value_classification_max": 8.0,
    "value_classification_supports": 101,
}
_FRONTIER_NEEDS = _FLAT | {"features": "dynamic", "low_level_width": 1}
_FRONTIER_NEEDS |= dict.fromkeys(("life_loss_penalty", "low_level_features"))
MAZE_HORIZON, ATARI_HORIZON = 200, 1200  # On Atari, that is the paper's 18,000 frames.
# The authors' support of +-300 suits their games. That of any other must cover any return.
_ANY_RETURN = {
    "log_value": True,
    "value_classification_min": -LOG_SUPPORT_END,
    "value_classification_max": LOG_SUPPORT_END,
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(WorkersConfig, DeepConfig):
    VARIANTS: ClassVar[tuple[str, ...]] = ("preset",)
    PROGRAM_LENGTH: ClassVar[tuple[str, ...]] = ("max_interactions",)
    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "pi_hiw": {},
        "pi_iw_plus": _FLAT,
        "pi_iw": _FLAT | _NO_VALUE,
        "atari": {
            "env": "BreakoutNoFrameskip-v4",
            "high_level_width": None,
            "interactions_budget": 100,
            "max_interactions": 20_000_000,
            "downsampling_tiles_w": 8,
            "downsampling_tiles_h": 11,
            "downsampling_pix_values": 32,
        },
        "fast": _MODERN_LEARNING
        | {
            "flat_after_reward": True,
            "discount_factor": 0.95,
            "tree_policy_counts_temp": 30.0,
            "value_at_expanded_nodes": False,
            "life_loss_penalty": 1.0,
        },
        "frontier": _FLAT
        | _MODERN_LEARNING
        | {
            "low_level_planner": "Frontier",
            "interactions_budget": 100,
            "max_interactions": 500_000,
            "downsampling_tiles_w": 16,
            "downsampling_tiles_h": 21,
            "downsampling_pix_values": 64,
            "discount_factor": 0.97,
            "use_batch_renorm": False,
            "batch_norm_momentum": 0.9,
            "value_classification_min": -12.0,
            "value_classification_max": 12.0,
        },
    }

    preset: Literal["pi_hiw", "pi_iw_plus", "pi_iw", "atari", "fast", "frontier"] = option(
        "pi_hiw", "A set of defaults, which explicit flags override."
    )

    # The game and the run.
    env: str = options.game("GE_MKDL-v0")
    seed: int = options.seed(789)
    max_interactions: int | None = options.length(
        1_000_000,
        "Length of the run, in generated nodes. The last episode is played out, if the game or "
        "--max_episode_steps limits it.",
    )
    max_episode_steps: int | None = options.horizon(
        on_their_games="The default is 200 on the paper's own games, and 1,200 on Atari."
    )
    atari_frameskip: int = option(15, "Atari frames in one step.", at_least=1, at_most=10_000)
    save_every_interactions: int | None = option(
        100_000, "Save this often, besides every five minutes.", at_least=1, may_change=True
    )
    workers: int = options.workers(
        "Actors, each in its own process; 1 is the paper's sequential algorithm."
    )
    render: bool = option(
        False,
        "Film each episode of the first actor, with its tiles and look-ahead.",
        may_change=True,
    )
    render_fps: float | None = option(
        None,
        "Steps a second in those videos; None is 8.",
        at_least=0.1,
        at_most=240,
        may_change=True,
    )
    debug: bool = option(False, "Log reward_found and actions_explored too.")

    # Planning.
    hierarchical: bool = option(True, "Plan at two levels.")
    low_level_planner: Literal["RolloutIW", "IW", "BFS", "CountbasedRolloutIW", "Frontier"] = (
        option("RolloutIW", "Planner of the low level, or of the only level. Frontier is ours.")
    )
    high_level_planner: Literal["CountbasedRolloutIW", "IW", "BFS"] = option(
        "CountbasedRolloutIW", "Planner of the high level."
    )
    low_level_width: int | None = option(1, "Atoms in a tuple; None is width n.", at_least=1)
    high_level_width: int | None = option(
        1, "Atoms in a tuple of the high level; None is width n.", at_least=1
    )
    features: Literal["dynamic", "BASIC"] = option(
        "dynamic", "Low-level features: the last hidden layer, or the cells of a grid game."
    )
    low_level_features: str | None = option(
        None,
        "Your own low-level features, in place of --features: a module:function that maps "
        "(observation, info) to a few numbers or words.",
        names_code=True,
    )
    high_level_features: str | None = option(
        None,
        "Your own high-level features, in place of the tiles: a module:function that maps "
        "(observation, info) to a few numbers or words.",
        names_code=True,
    )
    downsampling_tiles_w: int = option(2, "Columns of high-level tiles.", at_least=1, at_most=256)
    downsampling_tiles_h: int = option(2, "Rows of high-level tiles.", at_least=1, at_most=256)
    downsampling_pix_values: int = option(256, "Grey levels of a tile.", at_least=1, at_most=256)
    interactions_budget: int = option(
        30, "Nodes generated in one planning step.", at_least=1, at_most=10**6
    )
    max_tree_size: int | None = option(
        5000, "Nodes in the tree, cached ones too.", at_least=2, at_most=10**8
    )
    cache_subtree: bool = option(True, "Keep the executed action's subtree for the next step.")
    ignore_cached_nodes: bool = option(False, "Leave cached nodes out of the novelty table.")
    RIW_ensure_same_init: bool = option(
        False, "After initialising Rollout IW, recheck the nodes that lost their solved label."
    )
    countbasedRIW_temp: float = option(0.005, "Temperature of the count-based draw.", at_least=0)
    guide_plan_network_policy: bool = option(True, "Rollouts follow the policy, not a uniform one.")

    # Backup, target and executed action.
    discount_factor: float = option(
        0.99, "Discount, in the tree and in returns.", at_least=0, at_most=1
    )
    use_value: bool = option(True, "Use the value estimate in the backup.")
    use_value_at_init: bool = option(False, "Use it during warm-up too.")
    use_value_all_nodes: bool = option(True, "Use it at inner nodes too, and not just at leaves.")
    target_policy_temp: float = option(0.01, "Temperature of the policy target.", at_least=0)
    tree_policy_temp: float = option(0.01, "Temperature of returns when acting.", at_least=0)
    tree_policy_counts_temp: float | None = option(
        1.0, "Temperature of subtree sizes when acting; None ignores them.", at_least=0
    )

    # The network.
    model_dense_units: int = option(
        256, "Units of the last hidden layer: the dynamic features.", at_least=1, at_most=16_384
    )
    use_batch_normalization: bool = option(True, "Normalise each hidden layer.")
    use_batch_renorm: bool = option(True, "Make that normalisation Batch Renorm.")
    batch_norm_momentum: float = option(
        0.99, "What each update keeps of that normalisation's statistics.", at_least=0, below=1
    )
    compute_value: bool = option(True, "Train a value head.")
    use_value_classification: bool = option(True, "Learn the value as a distribution.")
    value_classification_supports: int = option(
        301, "Points of the value support.", at_least=2, at_most=100_000
    )
    value_classification_min: float = option(-300.0, "Lowest point of the value support.")
    value_classification_max: float = option(300.0, "Highest point of the value support.")

    # Learning.
    learn: bool = option(True, "Update the network after each executed step.")
    batch_size: int = options.batch(32)
    replay_capacity: int = options.replay(10_000)
    replay_min_transitions: int = option(32, "Items that end the warm-up.", at_least=0)
    learning_rate: float = option(0.0007, "Step size.", above=0)
    rmsprop_decay: float = option(0.99, "Decay of the mean squared gradient.", at_least=0, below=1)
    rmsprop_epsilon: float = option(0.1, "Added to its root.", above=0)
    max_grad_norm: float | None = option(50.0, "Global gradient norm; None is no limit.", above=0)
    regularization_factor: float = option(0.001, "Weight of the L2 loss.", at_least=0)
    value_factor: float = option(1.0, "Weight of the value loss.", at_least=0)

    # Improvements that are not in the paper. All are off by default; --preset=fast sets them.
    scale_pixels: bool = option(False, "Divide pixels by 255. On your own games it is on.")
    zero_heads: bool = option(False, "Start with a uniform policy and a neutral value.")
    optimizer: Optimizer | None = option(
        "rmsprop", "The optimiser, at --learning_rate. The paper's is rmsprop."
    )
    log_value: bool = option(
        False,
        "Learn sign(G) ln(1 + |G|) in place of the return G; the support is then in those units. "
        "On your own games it is on, with a support of -21 to 21.",
    )
    value_at_expanded_nodes: bool = option(
        True, "With use_value_all_nodes, use the value even where every action has been tried."
    )
    flat_after_reward: bool = option(
        False, "Plan an episode at one level if the actor's previous one earned a positive reward."
    )
    life_loss_penalty: float | None = option(
        None,
        "A lost life ends a branch of the search, at this cost; None ignores lives.",
        at_least=0,
    )
    use_lives: bool = option(
        True, "The Frontier planner reads the game's count of lives, and goes back to save one."
    )
    explore_every: int = option(
        4,
        "The Frontier planner searches freely in its first two episodes, and then once in this "
        "many. In the others it refines the best route, which the network has learnt.",
        at_least=1,
    )

    # Evaluation, without search.
    eval_episodes: int = option(1, "Episodes of one evaluation; 0 turns it off.", at_least=0)
    eval_every_interactions: int = option(100_000, "Evaluate this often.", at_least=1)
    eval_temp: float = option(0.01, "Temperature of the policy in evaluation.", at_least=0)

    @classmethod
    def measures(cls, settings: Mapping[str, Any]) -> Measures:
        return Measures("interactions", can_search=True)

    @classmethod
    def defaults_for(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        preset = super().defaults_for(given)
        chosen = {**preset, **given}
        if (family := cls.family_of(chosen)) == "atari":
            return preset | cls.authors_horizon(given, ATARI_HORIZON)
        if (
            cls.value_in(chosen, "env")
            .removeprefix("hiw.games:")
            .startswith(("GE_", "PDDL_Blocks"))
        ):
            return preset | cls.authors_horizon(given, MAZE_HORIZON)
        keeps_support = family == "classic_control" or given.keys() & _ANY_RETURN.keys()
        return preset | {"scale_pixels": True} | ({} if keeps_support else _ANY_RETURN)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_at_most("batch_size", "replay_capacity")
        if self.use_value and not self.compute_value:
            raise UsageError("--use_value needs --compute_value; add --use_value=False")
        if self.high_level_features and not self.hierarchical:
            raise UsageError("--high_level_features needs --hierarchical")
        if self.plans_ahead:
            for flag, needed in _FRONTIER_NEEDS.items():
                if getattr(self, flag) != needed:
                    raise UsageError(
                        f"the Frontier planner needs --{flag}={needed}, as in --preset=frontier"
                    )
        elif not self.use_lives:
            raise UsageError("only the Frontier planner reads --use_lives; see --life_loss_penalty")
        if self.value_classification_min >= self.value_classification_max:
            raise UsageError("--value_classification_min must be below --value_classification_max")

    @property
    def plans_ahead(self) -> bool:
        return self.low_level_planner == "Frontier"

    @property
    def refines_routes(self) -> bool:
        return self.plans_ahead and self.learn and self.explore_every > 1

    @property
    def warm_up_items(self) -> int:
        return max(self.batch_size, min(self.replay_min_transitions, self.replay_capacity))

    @property
    def support(self) -> Support | None:
        """The value support, if the value is learnt by classification."""
        if not (self.compute_value and self.use_value_classification):
            return None
        return Support(
            self.value_classification_min,
            self.value_classification_max,
            self.value_classification_supports,
        )
