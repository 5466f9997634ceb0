"""The settings of the two DoubleGum programs."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from common.config import DeepConfig, option
from common.errors import UsageError
from common.flags import options

STREAM_UNITS = 256  # Of the two duelling streams, whatever the trunk is.


@dataclasses.dataclass(frozen=True, kw_only=True)
class SharedConfig(DeepConfig):
    SAME_AS_START: ClassVar[tuple[str, ...]] = ("policy",)
    VARIANTS: ClassVar[tuple[str, ...]] = ("policy",)
    PROGRAM_LENGTH: ClassVar[tuple[str, ...]] = ("max_timesteps",)
    PRESET_FLAG: ClassVar[str] = "policy"

    seed: int = option(
        0,
        "Seed of every random stream; -1 draws one below 10,000.",
        at_least=-1,
        at_most=options.LARGEST_SEED,
    )
    max_timesteps: int | None = options.length(100_000, "Length of the run, in steps.")
    start_timesteps: int = option(2000, "Steps before learning starts.", at_least=0)
    random_sampling: bool = option(True, "Act uniformly at random until learning starts.")
    discount: float = option(0.99, "Discount of one step.", at_least=0, at_most=1)
    tau: float = option(
        0.005,
        "Share of the way that each update moves the target Q-network or critic.",
        above=0,
        at_most=1,
    )
    batch_size: int = options.batch(256)
    replay_size: int = options.replay(1_000_000)
    nstep: int = option(
        1, "Rewards that one TD target sums before it bootstraps.", at_least=1, at_most=10_000
    )
    replay_ratio: int = option(1, "Updates after each step.", at_least=1, at_most=10_000)

    evaluate: bool = option(True, "Evaluate at the start, and every --eval_freq steps.")
    eval_freq: int = option(
        1000, "Steps between evaluations, and between the files of --log_td.", at_least=1
    )
    eval_episodes: int = option(10, "Episodes of one evaluation.", at_least=1)
    log_freq: int = option(
        10_000, "Steps between the rows that log the mean statistics of the updates.", at_least=1
    )
    log_td: bool = option(
        False,
        "Save 10,000 TD targets and predictions into td/ every --eval_freq steps.",
        may_change=True,
    )
    video: bool = option(False, "Film evaluations into videos/.", may_change=True)
    video_freq: int = option(
        500_000,
        "With --video, film the first evaluation and those at multiples of this many steps.",
        at_least=1,
        may_change=True,
    )
    get_stats: bool = option(False, "Only print the game's observation and action sizes.")
    get_random: bool = option(False, "Only print the mean return of uniformly random play.")

    @classmethod
    def defaults_for(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        return super().defaults_for(given) | cls.warm_up_within_budget(given, "start_timesteps")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_at_most("batch_size", "replay_size")
        if self.video and not self.evaluate:
            raise UsageError("--video films evaluations; it needs --evaluate")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(SharedConfig):
    """The settings of `doublegum.main`."""

    policy: Literal["DoubleGum", "DQN", "DDQN", "DuellingDQN", "DuellingDDQN"] = option(
        "DoubleGum", "The agent."
    )
    network: tuple[int, ...] = options.width(
        (256, 256), "Widths of the hidden layers in the Q-network's trunk."
    )
    network_lr: float = option(3e-4, "Learning rate of the Q-network.", above=0)
    network_groups: int = option(
        0, "Groups of the Q-network's GroupNorm layers; 0 leaves them out.", at_least=0
    )
    network_sn: bool = option(False, "Apply spectral normalisation to the Q-network.")

    def __post_init__(self) -> None:
        spelt = str(self.policy).lower().replace("dueling", "duelling")
        if spelt.startswith("duelling"):
            object.__setattr__(self, "policy", spelt)
        super().__post_init__()
        streams = (STREAM_UNITS,) if self.is_duelling else ()
        _check_groups("network", self.network + streams, self.network_groups)

    @property
    def is_duelling(self) -> bool:
        return self.policy not in ("DQN", "DDQN")


@dataclasses.dataclass(frozen=True, kw_only=True)
class ContinuousConfig(SharedConfig):
    """The settings of `doublegum.continuous`."""

    PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "FinerTD3": {"ensemble": 5, "pessimism": 1}
    }

    policy: Literal["DoubleGum", "DDPG", "TD3", "FinerTD3"] = option(
        "DoubleGum", "The agent. FinerTD3 is TD3 with --ensemble=5 --pessimism=1."
    )
    env: str = options.game(
        "Pendulum-v1", "Gymnasium id, or module:Id, of a game with Box actions."
    )
    max_timesteps: int | None = options.length(1_000_000, "Length of the run, in steps.")
    start_timesteps: int = option(10_000, "Steps before learning starts.", at_least=0)
    eval_freq: int = option(
        10_000, "Steps between evaluations, and between the files of --log_td.", at_least=1
    )

    c: float = option(-0.1, "DoubleGum's pessimism factor: a target bootstraps from Q + c sigma.")
    ensemble: int = option(2, "TD3's number of critics.", at_least=1, at_most=100)
    pessimism: int = option(
        0, "Which critic's value TD3 bootstraps from, by rank; 0 is the smallest.", at_least=0
    )
    explore: bool = option(True, "Add noise to the actions played in training.")
    expl_noise: float = option(
        0.2, "Standard deviation of the noise on actions, which are scaled to [-1, 1].", at_least=0
    )
    critic_noise: float = option(
        1.0, "Factor on --expl_noise for the next action in a TD target.", at_least=0
    )
    actor_noise: float = option(
        1.0, "Factor on --expl_noise for the action in the actor's loss.", at_least=0
    )
    actor_tau: float = option(
        1.0, "Share of the way that each update moves the target actor.", above=0, at_most=1
    )

    actor: tuple[int, ...] = options.width((256, 256), "Widths of the actor's hidden layers.")
    actor_lr: float = option(3e-4, "Learning rate of the actor.", above=0)
    actor_groups: int = option(
        16, "Groups of the actor's GroupNorm layers; 0 leaves them out.", at_least=0
    )
    actor_sn: bool = option(False, "Apply spectral normalisation to the actor.")
    critic: tuple[int, ...] = options.width((256, 256), "Widths of each critic's hidden layers.")
    critic_lr: float = option(3e-4, "Learning rate of the critics.", above=0)
    critic_groups: int = option(
        16, "Groups of the critics' GroupNorm layers; 0 leaves them out.", at_least=0
    )
    critic_sn: bool = option(False, "Apply spectral normalisation to the critics.")

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_groups("actor", self.actor, self.actor_groups)
        _check_groups("critic", self.critic, self.critic_groups)
        if self.pessimism >= self.ensemble:
            raise UsageError(
                f"--pessimism counts from 0, so it must be below --ensemble={self.ensemble}"
            )

    def unused(self) -> dict[str, str]:
        unused = super().unused() | (
            {} if self.policy == "DoubleGum" else {"c": "--policy=DoubleGum"}
        )
        return unused | (
            {} if self.policy.endswith("TD3") else {"ensemble pessimism": "--policy=TD3"}
        )

    @property
    def critics(self) -> int:
        return self.ensemble if self.policy.endswith("TD3") else 1


def _check_groups(name: str, widths: tuple[int, ...], groups: int) -> None:
    for width in widths:
        if groups and (width % groups or width == groups):
            raise UsageError(
                f"--{name}_groups={groups} cannot split a layer of {width} units into equal "
                f"groups of two or more; change it or --{name}"
            )
