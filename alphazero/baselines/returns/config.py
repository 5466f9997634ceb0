"""The settings of the uncertainty agent, and the schedules that they describe."""

import dataclasses
import math
import re
from typing import Any, ClassVar, Literal, NamedTuple

from alphazero.config import GameConfig
from common.config import option
from common.errors import UsageError

_SHARE: dict[str, Any] = {"at_least": 0, "at_most": 1}
_SHORT_FORMS = {"thompson": "n_thompson_sample", "dropout": "p_dropout", "vi": "sigma_prior"}


class Progress(NamedTuple):
    """How far the run is, and its length at its first launch."""

    steps: int
    episodes: int
    t_max: int
    max_ep: int

    def moments(self, per_run: int) -> int:
        """How many of that many evenly spaced moments have passed."""
        pairs = (self.steps, self.t_max), (self.episodes, self.max_ep)
        return max(done // math.ceil(length / per_run) for done, length in pairs)

    def after(self, steps: int, episodes: int) -> "Progress":
        return self._replace(steps=self.steps + steps, episodes=self.episodes + episodes)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(GameConfig):
    EXPLORES: ClassVar[bool] = True

    env: str = option("Chain-15", "Chain-n, ChainOrdered-n, Toy, or as for alphazero.main.")
    t_max: int = option(2500, "The run ends at this many steps,", at_least=1, may_change=True)
    max_ep: int = option(2500, "or beyond this many episodes.", at_least=1, may_change=True)
    max_ep_len: int = option(200, "Steps after which an episode is cut.", at_least=1)
    n_ep_collect: int = option(1, "Episodes of one iteration.", at_least=1)
    workers: int = option(
        1, "Processes that send their gradients to one set of weights.", at_least=1
    )
    ray_address: str | None = option(
        None, "HOST:PORT of a running Ray cluster for the workers.", may_change=True
    )
    load_model: str | None = option(
        None, "A run folder of this program, whose weights a new run starts from.", may_change=True
    )

    network: Literal["multiple", "single"] = option("multiple", "An MLP for each action, or one.")
    n_layers: int = option(2, "Layers, with the output.", at_least=1, at_most=100)
    n_hidden: int = option(256, "Units in a hidden layer.", at_least=1, at_most=8192)
    nonlin: Literal["elu", "relu", "tanh"] = option("elu", "Their activation.")

    output: Literal["gaussian", "deterministic", "categorical", "mog"] = option(
        "gaussian", "The distribution of the return."
    )
    loss: Literal["analytic", "sample"] = option("analytic", "Fit distributions, or their draws.")
    distance: Literal["ce", "kl", "bhat", "hel"] = option("ce", "Between two Gaussians.")
    sd_output_bias: float = option(1.0, "Added to a deviation before its softplus.")
    n_bins: int = option(51, "Bins of the categorical output.", at_least=2, at_most=1000)
    cat_min: float = option(-1.0, "Their lower end.")
    cat_max: float = option(1.0, "Their upper end.")
    n_mix: int = option(5, "Components of the mixture.", at_least=1, at_most=100)

    uncer: Literal["dropout", "vi", "lin_bay"] = option(
        "dropout", "Uncertainty of the weights. dropout-0.9 and vi-0.1 set their number too."
    )
    p_dropout: float = option(1.0, "Chance that a unit is kept.", above=0, at_most=1)
    prior_type: Literal["spike", "gaussian"] = option("spike", "The prior of vi.")
    sigma_prior: float = option(1.0, "Deviation of the prior of vi and lin_bay.", above=0)
    kl_mode: Literal["sample", "analytic"] = option("sample", "How vi finds its KL term.")
    k: int = option(4, "With vi, the factor on --n_epochs.", at_least=1)

    policy: Literal["thompson", "ucb", "egreedy"] = option(
        "thompson", "How to explore. thompson-3 sets the number of draws too."
    )
    n_thompson_sample: int = option(1, "Draws of which the largest counts.", at_least=1)
    fix_seed_per_roll_out: bool = option(False, "One draw of the weights for a whole episode.")
    e_init: float = option(0.05, "First epsilon.", **_SHARE)
    e_final: float = option(0.05, "Last epsilon.", **_SHARE)
    anneal_frac: float = option(0.1, "Share of --max_ep between the two.", above=0, at_most=1)

    gamma: float = option(0.995, "Discount of one step.", **_SHARE)
    lambda_: float = option(0.0, "Of scalar targets; distributions take one step.", **_SHARE)
    n_rep_mc: int = option(2, "Targets of each step, each with new weight noise.", at_least=1)
    n_rep_target: int = option(1, "With --loss=sample, draws for each of those.", at_least=1)
    target_net: bool = option(True, "Take targets from a copy of the network.")
    store_copy_freq: int = option(700, "Such copies in the whole run.", at_least=1)
    off_policy: bool = option(False, "Choose each next action anew.")
    off_policy_on_mean: bool = option(False, "Choose it by the means.")
    double_dqn: bool = option(False, "Choose it with the online network.")

    replay_size: int = option(100_000, "Transitions in the replay.", at_least=1)
    min_replay_size: int = option(5000, "It is used once it holds more.", at_least=0)
    replay_frac: float = option(1.0, "Replayed transitions for each new row.", at_least=0)
    prioritized_frac: float = option(0.0, "Share of them taken by priority.", **_SHARE)
    priority_type: Literal["loss", "td"] = option("loss", "What that priority is.")

    lr: float = option(0.001, "Adam's rate.", above=0)
    batch_size: int = option(32, "Rows in one update.", at_least=1)
    n_epochs: int = option(1, "Passes over an iteration's rows.", at_least=1)
    decay_lr: Literal["inverse", "linear"] | None = option(None, "How the rate falls.")
    decay_rate: float = option(0.01, "Of the inverse decay, for each episode.", at_least=0)
    clip_gradients: bool = option(False, "Clip each gradient.")
    clip_value: float = option(1.0, "The bound on each element.", above=0)
    clip_global: float = option(0.0, "If above 0, the bound on the norm instead.", at_least=0)

    evaluate_freq: int = option(750, "Evaluations in the whole run.", at_least=1)
    n_eval: int = option(2, "Episodes of one evaluation; 0 turns it off.", at_least=0)
    eval_on_mean_output: bool = option(False, "Evaluate by the means, without exploring.")
    eval_on_mean_params: bool = option(False, "Evaluate without weight noise.")
    visualize: bool = option(
        True, "On Chain and Toy, draw distributions and visits into plots/.", may_change=True
    )

    def __post_init__(self) -> None:
        for name in ("policy", "uncer"):
            typed = str(getattr(self, name)).lower().replace("log_bay", "lin_bay")
            if match := re.fullmatch(rf"({'|'.join(_SHORT_FORMS)})-(.+)", typed):
                typed = match[1]
                object.__setattr__(self, _SHORT_FORMS[typed], match[2])
            object.__setattr__(self, name, typed)
        super().__post_init__()
        if self.cat_min >= self.cat_max:
            raise UsageError(f"--cat_min must be below --cat_max={self.cat_max}")
        if self.uncer == "lin_bay" and self.output != "deterministic":
            raise UsageError("--uncer=lin_bay regresses a scalar; it needs --output=deterministic")
        if (self.uncer, self.kl_mode, self.prior_type) == ("vi", "analytic", "spike"):
            raise UsageError("--kl_mode=analytic has a closed form only for --prior_type=gaussian")
        if self.ray_address and self.workers == 1:
            raise UsageError("--ray_address places workers; it needs --workers=2 or more")

    def unused(self) -> dict[str, str]:
        needs = {
            "distance": ("output", "gaussian"),
            "n_bins cat_min cat_max": ("output", "categorical"),
            "n_mix": ("output", "mog"),
            "n_rep_target": ("loss", "sample"),
            "p_dropout": ("uncer", "dropout"),
            "prior_type kl_mode k": ("uncer", "vi"),
            "n_thompson_sample": ("policy", "thompson"),
            "e_init e_final anneal_frac": ("policy", "egreedy"),
            "decay_rate": ("decay_lr", "inverse"),
            "clip_value clip_global": ("clip_gradients", True),
        }
        unused = {
            k: f"--{f}={value}" for k, (f, value) in needs.items() if getattr(self, f) != value
        }
        if not self.has_scalar_targets:
            unused["lambda_"] = "--loss=sample or --output=deterministic"
        return super().unused() | unused

    @property
    def has_scalar_targets(self) -> bool:
        return self.loss == "sample" or self.output == "deterministic"

    def epsilon(self, progress: Progress) -> float:
        left = 1 - min(1, progress.episodes / (self.anneal_frac * progress.max_ep))
        return self.e_final + (self.e_init - self.e_final) * left**2

    def rate(self, progress: Progress) -> float:
        if self.decay_lr == "linear":
            return self.lr * (1 - 0.9 * min(1, progress.episodes / (0.7 * progress.max_ep)))
        return self.lr / (1 + self.decay_rate * progress.episodes) if self.decay_lr else self.lr
