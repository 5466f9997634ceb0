"""The settings of the three TempoRL programs."""

import dataclasses
from typing import Any, Literal

from common.config import RunConfig, option
from common.errors import UsageError

MAX_HOLD = 1000
_BY_PRESET = " None takes the preset's."


@dataclasses.dataclass(frozen=True, kw_only=True)
class Constants:
    """What a preset chooses. `Config` has a flag for each."""

    loss: str
    learning_rate: float
    batch_size: int
    buffer_size: int
    grad_clip: float
    learning_starts: int
    train_freq: int
    target_update_freq: int
    tau: float
    epsilon_start: float
    epsilon_end: float
    epsilon_steps: int

    def epsilon(self, steps: int) -> float:
        progress = min(steps / self.epsilon_steps, 1)
        return self.epsilon_start + (self.epsilon_end - self.epsilon_start) * progress


CONSTANTS = {
    "atari": Constants(  # Table H1 of the paper's appendix.
        loss="huber",
        learning_rate=1e-4,
        batch_size=32,
        buffer_size=50_000,
        grad_clip=40.0,
        learning_starts=10_000,
        train_freq=4,
        target_update_freq=500,
        tau=1.0,
        epsilon_start=1.0,
        epsilon_end=0.01,
        epsilon_steps=200_000,
    ),
    "featurized": Constants(  # The authors' program for vector tasks.
        loss="squared",
        learning_rate=1e-3,
        batch_size=64,
        buffer_size=1_000_000,
        grad_clip=0.0,
        learning_starts=0,
        train_freq=1,
        target_update_freq=1,
        tau=0.01,
        epsilon_start=0.2,
        epsilon_end=0.2,
        epsilon_steps=200_000,
    ),
}
_ON_ATARI = {"env_max_steps": 10_000, "eval_after_n_steps": 10_000, "eval_n_episodes": 3}
_ELSEWHERE = {"env_max_steps": 200, "eval_after_n_steps": 1000, "eval_n_episodes": 1}


@dataclasses.dataclass(frozen=True, kw_only=True)
class _TempoRLConfig(RunConfig):
    seed: int = option(12345, "Seed of every random stream.", at_least=0)
    discount: float = option(0.99, "Discount of one step.", at_least=0, at_most=1)
    load_model: str | None = option(
        None,
        "A run folder of the same agent, whose weights a new run starts from.",
        may_change=True,
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(_TempoRLConfig):
    """Of `temporl.main`."""

    agent: Literal["tdqn", "t-dqn", "tqn", "dqn", "dar"] = option(
        "tdqn",
        "A skip-Q on the Q-net's trunk, on its own trunk, or on [state, action]; none; or DAR.",
    )
    preset: Literal["atari", "featurized"] | None = option(
        None, "The learning constants. None takes the first for images, the second for vectors."
    )
    env: str = option(
        "mountain", "mountain, moon, an Atari game such as ms_pacman, a Gymnasium id, or module:Id."
    )
    sparse: bool = option(False, "With mountain: the standard task, which pays -1 a step.")
    no_frame_skip: bool = option(False, "On Atari: the pipeline that shows every frame.")
    image_size: int = option(42, "Side of an Atari frame: 42 or 84.")

    training_steps: int = option(1_000_000, "Length of the run.", at_least=1, may_change=True)
    episodes: int | None = option(
        None, "End the run after this many whole games, if sooner.", at_least=1, may_change=True
    )
    env_max_steps: int | None = option(
        None, "Steps after which an episode is cut. None is 200, or 10,000 on Atari.", at_least=1
    )
    eval_after_n_steps: int | None = option(
        None, "Evaluate this often. None is 1,000, or 10,000 on Atari.", at_least=1
    )
    eval_n_episodes: int | None = option(
        None, "Whole games of one evaluation. None is 1, or 3 on Atari; 0 turns it off.", at_least=0
    )

    skip_net_max_skips: int = option(10, "J, the longest hold.", at_least=1, at_most=MAX_HOLD)
    dar_base: int | None = option(None, "DAR's holds are 1 + base^h, h < J.", at_least=2)
    dar_A: int | None = option(None, "DAR's two holds are 1 + dar_A and 1 + dar_B.", at_least=0)
    dar_B: int | None = option(None, "See dar_A.", at_least=0)
    hidden_units: tuple[int, ...] = option(
        (50, 50), "The trunk for vectors.", at_least=1, at_most=8192
    )

    loss: Literal["huber", "squared"] | None = option(None, "Of the TD error." + _BY_PRESET)
    learning_rate: float | None = option(None, "Of Adam." + _BY_PRESET, above=0)
    batch_size: int | None = option(None, "Records in one update." + _BY_PRESET, at_least=1)
    buffer_size: int | None = option(None, "Records in each buffer." + _BY_PRESET, at_least=1)
    grad_clip: float | None = option(
        None, "Bound on each element of a gradient; 0 is none." + _BY_PRESET, at_least=0
    )
    learning_starts: int | None = option(None, "Steps without updates." + _BY_PRESET, at_least=0)
    train_freq: int | None = option(None, "Steps between updates." + _BY_PRESET, at_least=1)
    target_update_freq: int | None = option(
        None, "Steps between moves of the target net." + _BY_PRESET, at_least=1
    )
    tau: float | None = option(
        None, "Size of such a move; 1 copies." + _BY_PRESET, above=0, at_most=1
    )
    epsilon_start: float | None = option(None, "First epsilon." + _BY_PRESET, at_least=0, at_most=1)
    epsilon_end: float | None = option(None, "Last epsilon." + _BY_PRESET, at_least=0, at_most=1)
    epsilon_steps: int | None = option(None, "Steps between the two." + _BY_PRESET, at_least=1)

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

    def completed(self, is_image: bool, is_atari: bool) -> "Config":
        """This config with every None that depends on the game replaced."""
        preset = self.preset or ("atari" if is_image else "featurized")
        defaults: dict[str, Any] = {"preset": preset, **dataclasses.asdict(CONSTANTS[preset])}
        defaults |= _ON_ATARI if is_atari else _ELSEWHERE
        missing = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return dataclasses.replace(self, **missing)

    @property
    def constants(self) -> Constants:
        assert self.preset is not None
        preset = CONSTANTS[self.preset]
        given = {name: getattr(self, name) for name in dataclasses.asdict(preset)}
        return dataclasses.replace(preset, **{k: v for k, v in given.items() if v is not None})

    @property
    def dar_lengths(self) -> list[int]:
        """The flags count extra repeats, so a hold is one step longer."""
        if self.dar_A is not None and self.dar_B is not None:
            return [self.dar_A + 1, self.dar_B + 1]
        base = self.dar_base
        return [1 + (base**h if base else h) for h in range(self.skip_net_max_skips)]


@dataclasses.dataclass(frozen=True, kw_only=True)
class ContinuousConfig(_TempoRLConfig):
    """Of `temporl.continuous`."""

    agent: Literal["TempoRLDDPG", "FiGARDDPG", "DDPG"] = option(
        "TempoRLDDPG", "The agent.", alias="policy"
    )
    env: str = option("Pendulum-v1", "Gymnasium id, or module:Id, of a game with Box actions.")
    seed: int = option(0, "Seed of every random stream.", at_least=0)
    max_timesteps: int = option(
        20_000, "Length of the run.", at_least=1, may_change=True, alias="training_steps"
    )
    start_timesteps: int = option(1000, "Steps of random actions before learning.", at_least=0)
    eval_freq: int = option(500, "Evaluate this often, and at the start.", at_least=1)
    eval_episodes: int = option(10, "Episodes of one evaluation; 0 turns it off.", at_least=0)
    max_skip: int = option(
        20, "J, the longest hold.", at_least=1, at_most=MAX_HOLD, alias="max_rep"
    )
    expl_noise: float = option(
        0.1, "Action noise, as a share of the bound; also the chance of a random hold.", at_least=0
    )
    batch_size: int = option(256, "Records in one update.", at_least=1)
    buffer_size: int = option(1_000_000, "Records in each buffer.", at_least=1)
    learning_rate: float = option(1e-3, "Of Adam, for every network.", above=0)
    tau: float = option(0.005, "Rate of the target networks.", above=0, at_most=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_at_most("batch_size", "buffer_size")


@dataclasses.dataclass(frozen=True, kw_only=True)
class TabularConfig(_TempoRLConfig):
    """Of `temporl.tabular`."""

    agent: Literal["sq", "q"] = option(
        "sq", "Q-learning with a skip-Q (the paper's t-Q), or alone."
    )
    env: str = option(
        "lava",
        "lava (Cliff), lava2 (Bridge) or lava3 (ZigZag), each also with _ng or _perc; or a "
        "Gymnasium id or module:Id with Discrete observations.",
    )
    episodes: int = option(10_000, "E: episodes 0 to E are played.", at_least=2, may_change=True)
    max_skips: int = option(7, "J, the longest hold.", at_least=1, at_most=MAX_HOLD)
    env_max_steps: int = option(
        100, "Steps after which an episode is cut.", at_least=1, at_most=10**7
    )
    agent_eps: float = option(1.0, "First epsilon.", at_least=0, at_most=1)
    agent_eps_decay: Literal["linear", "log", "const"] = option("linear", "Its schedule.")
    learning_rate: float = option(0.5, "Step size of the tables.", above=0, at_most=1)
    eval_eps: int = option(100, "Episodes between evaluations.", at_least=1)
    stochasticity: float = option(0.0, "Chance of another move, on a grid.", at_least=0, at_most=1)
    no_render: bool = option(False, "Do not draw each evaluation's path as text.", may_change=True)
