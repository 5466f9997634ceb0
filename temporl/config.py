"""The settings of the three TempoRL programs."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from common.config import AgentConfig, DeepConfig, Measures, option
from common.errors import UsageError
from common.flags import options

MAX_SKIP = 1000
_SHARE: dict[str, Any] = {"at_least": 0, "at_most": 1}

_ATARI = {  # Table H1 of the paper's appendix.
    "loss": "huber",
    "learning_rate": 1e-4,
    "batch_size": 32,
    "buffer_size": 50_000,
    "grad_clip": 40.0,
    "learning_starts": 10_000,
    "train_freq": 4,
    "target_update_freq": 500,
    "tau": 1.0,
    "epsilon_start": 1.0,
    "epsilon_end": 0.01,
}
_ATARI_EVALUATION = {"eval_after_n_steps": 10_000, "eval_n_episodes": 3}
ATARI_HORIZON, TASK_HORIZON, GRID_HORIZON = 10_000, 200, 100
_SHORT_WARM_UP = 100


@dataclasses.dataclass(frozen=True, kw_only=True)
class _TempoRLConfig(AgentConfig):
    SAME_AS_START: ClassVar[tuple[str, ...]] = ("agent",)

    seed: int = options.seed(12345)
    discount: float = option(0.99, "Discount of one step.", **_SHARE)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(_TempoRLConfig, DeepConfig):
    """The settings of `temporl.main`. The fields' own defaults are the preset `featurized`."""

    VARIANTS: ClassVar[tuple[str, ...]] = ("preset", "agent")
    PROGRAM_LENGTH: ClassVar[tuple[str, ...]] = ("training_steps", "episodes")
    PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {"atari": _ATARI}

    agent: Literal["tdqn", "t-dqn", "tqn", "dqn", "dar"] = option(
        "tdqn",
        "The agent. TempoRL's skip-Q shares the Q-network's trunk (tdqn), has its own trunk "
        "(t-dqn), or reads the state and the action as one vector (tqn). dqn never skips, and dar "
        "is Dynamic Action Repetition.",
    )
    preset: Literal["atari", "featurized"] = option(
        "featurized",
        "The set of defaults for the learning flags. Games that show images get atari.",
    )
    env: str = options.game(
        "mountain",
        "The game: mountain, moon, an Atari game such as ms_pacman, a Gymnasium id, or module:Id.",
    )
    sparse: bool = option(
        False, "With --env=mountain, play the standard task, which pays -1 a step."
    )
    no_frame_skip: bool = option(False, "On Atari, let the agent see every frame and act in it.")
    image_size: int = option(42, "Side of an Atari frame: 42 or 84.")

    training_steps: int | None = options.length(1_000_000, "Length of the run, in steps.")
    episodes: int | None = options.length(
        None, "End the run after this many whole games, even before --training_steps."
    )
    max_episode_steps: int | None = options.horizon(
        "env_max_steps", "The default is 200 on mountain and moon, and 10,000 on Atari."
    )
    eval_after_n_steps: int = option(
        1000, "Steps between evaluations. On Atari the default is 10,000.", at_least=1
    )
    eval_n_episodes: int = option(
        1, "Whole games of one evaluation; 0 turns it off. On Atari the default is 3.", at_least=0
    )

    skip_net_max_skips: int = option(
        10,
        "J, the largest skip length: the most steps for which one action is repeated.",
        at_least=1,
        at_most=MAX_SKIP,
    )
    dar_base: int | None = option(
        None,
        "Give DAR the skip lengths 1 + dar_base^h, for each h below --skip_net_max_skips.",
        at_least=2,
        at_most=MAX_SKIP,
    )
    dar_A: int | None = option(
        None, "Give DAR two skip lengths, 1 + dar_A and 1 + dar_B. It needs --dar_B.", at_least=0
    )
    dar_B: int | None = option(
        None, "Give DAR two skip lengths, 1 + dar_A and 1 + dar_B. It needs --dar_A.", at_least=0
    )
    hidden_units: tuple[int, ...] = options.width(
        (50, 50), "Widths of the hidden layers that read a vector."
    )

    loss: Literal["huber", "squared"] = option("squared", "The loss on the TD error.")
    learning_rate: float = option(1e-3, "Learning rate of the networks.", above=0)
    batch_size: int = options.batch(64)
    buffer_size: int = options.replay(1_000_000, "Records that each replay buffer holds.")
    grad_clip: float = option(0.0, "Bound on each element of a gradient; 0 is none.", at_least=0)
    learning_starts: int = option(0, "Steps before the first update.", at_least=0)
    train_freq: int = option(1, "Steps between updates.", at_least=1)
    target_update_freq: int = option(1, "Steps between updates of the target network.", at_least=1)
    tau: float = option(
        0.01,
        "Share of the way that an update moves a target network; 1 copies the online one.",
        above=0,
        at_most=1,
    )
    epsilon_start: float = option(0.2, "Chance of a random choice at the start.", **_SHARE)
    epsilon_end: float = option(0.2, "Chance of a random choice after --epsilon_steps.", **_SHARE)
    epsilon_steps: int = option(
        200_000, "Steps in which epsilon goes from --epsilon_start to --epsilon_end.", at_least=1
    )

    @classmethod
    def defaults_for(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        from temporl import names  # Late, so that --help is answered at once.

        env = cls.value_in(given, "env")
        game = {**given, "env": names.resolve(env)[0]}
        is_atari = cls.family_of(game) == "atari"
        defaults: dict[str, Any] = {}
        if "preset" not in given and (is_atari or cls.shows_images(game)):
            defaults["preset"] = "atari"
        defaults |= cls.preset_in({**defaults, **given})
        length = cls.value_in(given, "max_env_steps")
        if is_atari:
            defaults |= _ATARI_EVALUATION | cls.authors_horizon(given, ATARI_HORIZON)
        elif names.is_authors_task(env):
            defaults |= cls.authors_horizon(given, TASK_HORIZON)
        elif "learning_starts" in defaults:  # Atari's long warm-up and exploration are its own.
            defaults["learning_starts"] = _SHORT_WARM_UP
            length = length or cls.value_in(given, "training_steps")
        if length:
            defaults["epsilon_steps"] = min(cls.epsilon_steps, max(length // 5, 1))
        return defaults | cls.warm_up_within_budget({**defaults, **given}, "learning_starts")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.image_size not in (42, 84):
            raise UsageError(f"--image_size must be 42 or 84, got {self.image_size}")
        if (self.dar_A is None) != (self.dar_B is None):
            raise UsageError("--dar_A and --dar_B go together; give both")
        if self.agent != "dar" and (self.dar_A, self.dar_base) != (None, None):
            raise UsageError("--dar_A, --dar_B and --dar_base need --agent=dar")
        if self.sparse and self.env.lower() != "mountain":
            raise UsageError("--sparse needs --env=mountain")
        self.require_at_most("batch_size", "buffer_size")

    def epsilon(self, steps: int) -> float:
        progress = min(steps / self.epsilon_steps, 1)
        return self.epsilon_start + (self.epsilon_end - self.epsilon_start) * progress

    @property
    def dar_lengths(self) -> list[int]:
        """DAR's skip lengths. Its flags count the repeats after the first step."""
        if self.dar_A is not None and self.dar_B is not None:
            return [self.dar_A + 1, self.dar_B + 1]
        base = self.dar_base
        return [1 + (base**h if base else h) for h in range(self.skip_net_max_skips)]


@dataclasses.dataclass(frozen=True, kw_only=True)
class ContinuousConfig(_TempoRLConfig, DeepConfig):
    """The settings of `temporl.continuous`."""

    VARIANTS: ClassVar[tuple[str, ...]] = ("agent",)
    PROGRAM_LENGTH: ClassVar[tuple[str, ...]] = ("max_timesteps",)

    agent: Literal["TempoRLDDPG", "FiGARDDPG", "DDPG"] = option(
        "TempoRLDDPG", "The agent.", alias="policy"
    )
    env: str = options.game(
        "Pendulum-v1", "Gymnasium id, or module:Id, of a game with Box actions."
    )
    seed: int = options.seed(0)
    max_timesteps: int | None = options.length(
        20_000, "Length of the run, in steps.", alias="training_steps"
    )
    start_timesteps: int = option(1000, "Steps of random actions before learning.", at_least=0)
    eval_freq: int = option(
        500, "Steps between evaluations. The first is at the start.", at_least=1
    )
    eval_episodes: int = option(10, "Episodes of one evaluation; 0 turns it off.", at_least=0)
    max_skip: int = option(
        20,
        "J, the largest skip length: the most steps for which one action is repeated.",
        at_least=1,
        at_most=MAX_SKIP,
        alias="max_rep",
    )
    expl_noise: float = option(
        0.1,
        "Standard deviation of the action noise, as a share of the action's bound. It is also the "
        "chance of a random skip length.",
        at_least=0,
    )
    batch_size: int = options.batch(256)
    buffer_size: int = options.replay(1_000_000, "Records that each replay buffer holds.")
    learning_rate: float = option(1e-3, "Learning rate of every network.", above=0)
    tau: float = option(
        0.005,
        "Share of the way that an update moves a target network; 1 copies the online one.",
        above=0,
        at_most=1,
    )

    @classmethod
    def defaults_for(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        return cls.warm_up_within_budget(given, "start_timesteps")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_at_most("batch_size", "buffer_size")


@dataclasses.dataclass(frozen=True, kw_only=True)
class TabularConfig(_TempoRLConfig):
    """The settings of `temporl.tabular`."""

    VARIANTS: ClassVar[tuple[str, ...]] = ("agent",)
    PROGRAM_LENGTH: ClassVar[tuple[str, ...]] = ("episodes",)

    agent: Literal["sq", "q"] = option(
        "sq", "The agent: sq is Q-learning with a skip-Q (the paper's t-Q), and q has no skips."
    )
    env: str = options.game(
        "lava",
        "The game: lava (Cliff), lava2 (Bridge) or lava3 (ZigZag), each also with _ng or _perc; "
        "or a Gymnasium id or module:Id with Discrete observations.",
    )
    episodes: int | None = options.length(
        10_000, "Length of the run: episodes 0 to this one are played.", at_least=2
    )
    max_skips: int = option(
        7,
        "J, the largest skip length: the most steps for which one action is repeated.",
        at_least=1,
        at_most=MAX_SKIP,
    )
    max_episode_steps: int | None = options.horizon(
        "env_max_steps", "On the lava grids the default is 100."
    )
    agent_eps: float = option(
        1.0, "Epsilon, the chance of a random choice, at the start.", at_least=0, at_most=1
    )
    agent_eps_decay: Literal["linear", "log", "const"] = option(
        "linear", "How epsilon, the chance of a random choice, falls over the run."
    )
    learning_rate: float = option(0.5, "Step size of the tables.", above=0, at_most=1)
    eval_eps: int = option(100, "Episodes between evaluations.", at_least=1)
    stochasticity: float = option(
        0.0,
        "On a lava grid, the chance that a move goes in another direction than the chosen one.",
        at_least=0,
        at_most=1,
    )
    no_render: bool = option(False, "Do not draw each evaluation's path as text.", may_change=True)

    @classmethod
    def measures(cls, settings: Mapping[str, Any]) -> Measures:
        return Measures("episodes")

    @classmethod
    def defaults_for(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        is_grid = cls.value_in(given, "env").lower().startswith("lava")
        return {"max_episode_steps": GRID_HORIZON} if is_grid else {}
