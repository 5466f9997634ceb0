"""The settings of MuZero."""

import dataclasses
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from common.config import DeepConfig, Measures, TwoPlayerConfig, WorkersConfig, option
from common.errors import UsageError
from common.flags import options
from common.learning.support import LOG_SUPPORT_END

if TYPE_CHECKING:
    from common.envs.survey import Board

_SHARE: dict[str, Any] = {"at_least": 0, "at_most": 1}

_ATARI_SMALL = {
    "preset": "atari_small",
    "env": "BreakoutNoFrameskip-v4",
    "gamma": 0.99,
    "num_stack": 4,
    "obs_shape": (48, 48, 1),
    "clip_rewards": True,
    "num_simulations": 16,
    "model_rollout_length": 5,
    "env_rollout_length": 10,
    "update_actor_params_every": 100,
    "update_temperature_every": 100,
    "batch_size": 64,
    "buffer_capacity": 100_000,
    "min_buffer_length": 2000,
    "num_cat": 101,
    "cat_min": -10.0,
    "cat_max": 10.0,
    "learning_rate": 0.001,
    "lr_decay_rate": 1.0,
    "lr_decay_steps": 350_000,
    "grad_clip": 10.0,
    "consistency_weight": 2.0,
    "priority_alpha": 0.0,
    "replay_ratio": 0.25,
    "target_update_every": 100,
    "num_actors": 8,
    "num_training_steps": 25_000,
    "eval_every": 2500,
    "num_evals": 10,
    "eval_max_steps": 5000,
}
_ATARI = _ATARI_SMALL | {  # The authors' values.
    "preset": "atari",
    "obs_shape": (96, 96, 1),
    "clip_rewards": False,
    "num_simulations": 50,
    "update_actor_params_every": 1000,
    "update_temperature_every": 1000,
    "batch_size": 32,
    "buffer_capacity": 1_000_000,
    "min_buffer_length": 50_000,
    "num_cat": 601,
    "cat_min": -300.0,
    "cat_max": 300.0,
    "learning_rate": 0.00025,
    "adam_eps": 0.0003125,
    "grad_clip": 0.0,
    "consistency_weight": 0.0,
    "priority_alpha": 1.0,
    "replay_ratio": 0.0,
    "bootstrap": "search",
    "num_actors": 512,
    "num_training_steps": 1_000_000,
    "eval_every": 1_000_000,
    "eval_max_steps": 27_000,
}
_BOARD = {  # For a game of two players.
    "preset": "board",
    "gamma": 1.0,
    "num_actors": 16,
    "num_simulations": 100,
    "dirichlet_alpha": 1.0,
    "hidden_units": 128,
    "log_value": True,
    "num_cat": 21,
    "env_rollout_length": 100_000,
    "bootstrap": "search",
    "buffer_capacity": 40_000,
    "priority_alpha": 0.0,
    "consistency_weight": 1.0,
    "learning_rate": 0.002,
    "lr_decay_rate": 1.0,
    "num_training_steps": 20_000,
    "num_evals": 20,
}
_BOARD_CONV = _BOARD | {  # Dense layers would have to learn each line of a large board apart.
    "preset": "board_conv",
    "hidden_units": 16,
    "batch_size": 32,
    "model_rollout_length": 3,
    "lr_decay_rate": 0.5,
    "lr_decay_steps": 20_000,
    "num_training_steps": 60_000,
}
_MOST_DENSE_CELLS = 16
# These undo the settings of the presets that suit only Atari.
_OTHER_THAN_ATARI = {"clip_rewards": False, "min_buffer_length": 1, "eval_max_steps": None}
# The authors' supports suit their games. That of any other must cover any return.
_ANY_RETURN = {"log_value": True, "cat_min": -LOG_SUPPORT_END, "cat_max": LOG_SUPPORT_END}
_MAX_NUM_CAT = 10_001
_SUPPORT_MARGIN = 5
_UPDATES_PER_GAME = 8  # On a board.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(WorkersConfig, TwoPlayerConfig, DeepConfig):
    """The settings of `muzero.main`. The fields' own defaults are the preset `small`."""

    VARIANTS: ClassVar[tuple[str, ...]] = ("preset", "search")
    PROGRAM_LENGTH: ClassVar[tuple[str, ...]] = ("num_training_steps",)
    PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "atari_small": _ATARI_SMALL,
        "atari": _ATARI,
        "board": _BOARD,
        "board_conv": _BOARD_CONV,
    }

    preset: Literal["small", "atari_small", "atari", "board", "board_conv"] = option(
        "small",
        "The networks, and the defaults of the other flags. Games that show images get "
        "atari_small, and games of two players get board, or "
        f"board_conv if they show a grid of over {_MOST_DENSE_CELLS} cells.",
    )
    seed: int = options.seed(1234)
    num_training_steps: int | None = options.length(8000, "Length of the run, in learner steps.")
    max_episode_steps: int | None = options.horizon("max_steps")
    workers: int = options.workers("Self-play processes; with 1, the learner's process plays.")
    num_actors: int = options.actors(1, "Games played side by side, in all")

    num_stack: int = option(1, "H, the frames in one input.", at_least=1, at_most=128)
    obs_shape: tuple[int, ...] = option(
        (48, 48, 1), "Shape of an Atari frame: side,side,1.", at_least=1, at_most=256
    )
    frame_skip: int = option(4, "Atari frames in one step.", at_least=1, at_most=10_000)
    clip_rewards: bool = option(False, "Learn from the sign of each reward.")
    gamma: float = option(0.997, "Discount of one step.", **_SHARE)

    search: Literal["puct", "gumbel"] = option(
        "puct", "The search's selection rule: MuZero's pUCT, or Gumbel MuZero's sequential halving."
    )
    num_simulations: int = option(
        50, "Simulations of the search for each move.", at_least=1, at_most=100_000
    )
    q_norm: Literal["tree", "siblings", "none"] = option(
        "tree",
        "pUCT scales Q to [0, 1] by its range in the whole tree, by its range among a node's "
        "actions (siblings), or not at all.",
    )
    known_bounds: tuple[float, ...] | None = option(
        None,
        "With --q_norm=tree, the range of Q that each search starts with, as low,high. "
        "With two players, the default is the range of the results of some random games.",
    )
    dirichlet_alpha: float = option(
        0.25, "Concentration of pUCT's Dirichlet noise at the root.", above=0
    )
    dirichlet_fraction: float = option(0.25, "Share of pUCT's noise in the root's prior.", **_SHARE)
    max_considered: int = option(16, "Root actions that Gumbel search considers.", at_least=1)
    gumbel_scale: float = option(1.0, "Scale of Gumbel search's noise at the root.", at_least=0)

    state_units: int = option(
        64, "With --preset=small or board, the size of the hidden state.", at_least=2, at_most=8192
    )
    hidden_units: int = option(
        64,
        "With --preset=small or board, the units in each hidden layer. With board_conv, its "
        "channels.",
        at_least=1,
        at_most=8192,
    )
    num_cat: int = option(
        41, "Atoms of the value and reward supports.", at_least=2, at_most=_MAX_NUM_CAT
    )
    cat_min: float = option(
        -20.0, "Least atom of the value and reward supports, after the value transform."
    )
    cat_max: float = option(
        20.0, "Greatest atom of the value and reward supports, after the value transform."
    )
    log_value: bool = option(
        False,
        "Transform values by sign(x) ln(1 + |x|), and not by the paper's square root. On your own "
        "games it is on, with a support of -21 to 21.",
    )

    model_rollout_length: int = option(
        5, "K, the steps for which the loss unrolls the model.", at_least=1, at_most=100
    )
    env_rollout_length: int = option(
        50,
        "n, the rewards that a value target sums before it bootstraps.",
        at_least=1,
        at_most=100_000,
    )
    bootstrap: Literal["target_net", "search"] = option(
        "target_net",
        "The value that a target bootstraps from: a frozen network's, or the search's.",
    )
    target_update_every: int = option(
        10, "Updates between copies to the target network.", at_least=1
    )
    reanalyse_ratio: float = option(
        0.0,
        "Share of a batch that is searched again with the newest weights (Reanalyse).",
        **_SHARE,
    )
    value_loss_weight: float = option(1.0, "Weight of the value loss.", at_least=0)
    consistency_weight: float = option(0.0, "Weight of the consistency loss.", at_least=0)
    weight_decay: float = option(
        1e-4, "Weight of the L2 term, which is half the sum of the squared parameters.", at_least=0
    )

    batch_size: int = options.batch(128, "Start positions in one update.")
    buffer_capacity: int = option(
        250_000, "Positions that the replay holds.", at_least=2, at_most=options.LARGEST_REPLAY
    )
    min_buffer_length: int = option(
        1, "Positions in the replay before learning starts.", at_least=1
    )
    priority_alpha: float = option(
        0.5, "Exponent of the priorities in prioritised replay; 0 samples uniformly.", **_SHARE
    )
    priority_beta: float = option(
        1.0, "Exponent of the importance weights in prioritised replay.", **_SHARE
    )
    replay_ratio: float = option(
        0.5,
        "Updates for each step played. With 0, the games play until an episode ends before each "
        "update.",
        at_least=0,
    )
    train_agent_every: int = option(1, "Learner steps for each update.", at_least=1)
    update_actor_params_every: int = option(
        10, "Learner steps between copies of the weights to self-play.", at_least=1
    )
    update_temperature_every: int = option(
        10,
        "Learner steps between updates of self-play's temperature from its schedule.",
        at_least=1,
    )

    learning_rate: float = option(0.005, "Learning rate at the start.", above=0)
    lr_decay_rate: float = option(
        0.85, "Factor by which the learning rate falls in --lr_decay_steps.", above=0, at_most=1
    )
    lr_decay_steps: int = option(
        1000, "Learner steps in which the learning rate falls by --lr_decay_rate.", at_least=1
    )
    adam_eps: float = option(1e-8, "Adam's epsilon.", above=0)
    grad_clip: float = option(5.0, "Bound on the gradient's norm; 0 is none.", at_least=0)

    eval_every: int = option(1000, "Learner steps between evaluations.", at_least=1)
    num_evals: int = option(5, "Episodes of one evaluation; 0 turns it off.", at_least=0)
    eval_max_steps: int | None = option(
        None,
        "Steps after which an evaluation episode is cut; None keeps the horizon of training.",
        at_least=1,
    )

    @classmethod
    def measures(cls, settings: Mapping[str, Any]) -> Measures:
        return Measures("learner steps", True, True, caps_training=settings["game_rules"] > 1)

    @classmethod
    def defaults_for(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        defaults = super().defaults_for(given)
        if board := cls.board_in(given):
            return cls._board_defaults(given, board)
        if "preset" not in given and "env" in given:
            is_image = cls.family_of(given) == "atari" or cls.shows_images(given)
            defaults = dict(_ATARI_SMALL) if is_image else {}
        if (family := cls.family_of({**defaults, **given})) != "atari":
            defaults |= _OTHER_THAN_ATARI
        elif "max_episode_steps" in given:
            defaults["eval_max_steps"] = None
        if family == "other" and not given.keys() & _ANY_RETURN.keys():
            defaults |= _ANY_RETURN
        return defaults | cls.warm_up_within_budget({**defaults, **given}, "min_buffer_length")

    @classmethod
    def _board_defaults(cls, given: Mapping[str, Any], board: Board) -> dict[str, Any]:
        """Good play can score more than random play, so the support has room to spare."""
        end = math.log1p(_SUPPORT_MARGIN * board.largest_result)
        bounds = -board.largest_result, board.largest_result
        is_large = board.cells > _MOST_DENSE_CELLS and not given.get("torso")
        preset = cls.preset_in(given) or (_BOARD_CONV if is_large else _BOARD)
        # In a short game, the model sees enough bad moves only if all of them are sampled.
        opening = board.length / 2 if preset == _BOARD_CONV else board.length
        return preset | {
            "players": 2,
            "opening_moves": math.ceil(opening),
            "replay_ratio": round(_UPDATES_PER_GAME / board.length, 2) or 0.01,
            "known_bounds": bounds,
            "cat_min": -end,
            "cat_max": end,
        }

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_at_most("batch_size", "buffer_capacity")
        self.require_at_most("min_buffer_length", "buffer_capacity")
        if self.players == 2 and not self.preset.startswith("board"):
            raise UsageError(f"{self.env} is a game of two players; it needs --preset=board")
        if self.cat_min >= self.cat_max:
            raise UsageError(f"--cat_min must be below --cat_max={self.cat_max}")
        side = self.obs_shape[0]
        least = 20 if self.preset.startswith("atari") else 16  # Convolutions need more pixels.
        if self.obs_shape != (side, side, 1) or side < least:
            raise UsageError(f"--obs_shape must be side,side,1, with a side of at least {least}")
        if (bounds := self.known_bounds) and (len(bounds) != 2 or bounds[0] >= bounds[1]):
            raise UsageError("--known_bounds must be low,high, with low below high")

    def unused(self) -> dict[str, str]:
        unused = {"q_norm dirichlet_alpha dirichlet_fraction": "--search=puct"}
        if self.search == "puct":
            unused = {"max_considered gumbel_scale": "--search=gumbel"}
        if (self.search, self.q_norm) != ("puct", "tree") and self.players == 1:
            unused["known_bounds"] = "--search=puct and --q_norm=tree"
        if self.preset.startswith("atari"):
            unused["hidden_units"] = "--preset=small, board or board_conv"
        if self.preset not in ("small", "board"):
            unused["state_units"] = "--preset=small or board"
        if self.bootstrap == "search":
            unused["target_update_every"] = "--bootstrap=target_net"
        return super().unused() | unused

    def temperature(self, step: int, length: int) -> float:
        if self.players == 2:  # It applies to the opening alone.
            return 1.0
        return 1.0 if step < length / 2 else 0.5 if step < 3 * length / 4 else 0.25

    def rate(self, step: int) -> float:
        return self.learning_rate * self.lr_decay_rate ** (step / self.lr_decay_steps)
