"""The settings of the uncertainty agent, and the schedules that they describe."""

import dataclasses
import math
import re
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, NamedTuple

from alphazero.config import GameConfig
from alphazero.names import is_authors_game
from common.config import WorkersConfig, option
from common.errors import UsageError
from common.flags import options

_SHARE: dict[str, Any] = {"at_least": 0, "at_most": 1}
_SHORT_FORMS = {"thompson": "n_thompson_sample", "dropout": "p_dropout", "vi": "sigma_prior"}
AUTHORS_HORIZON = 200


class Progress(NamedTuple):
    """How far the run is, and its length at its first launch."""

    steps: int
    episodes: int
    t_max: int | None
    max_ep: int | None

    def moments(self, per_run: int) -> int:
        """How many events are due by now, if the whole run has `per_run` evenly spaced ones."""
        pairs = (self.steps, self.t_max), (self.episodes, self.max_ep)
        return max(done // math.ceil(length / per_run) for done, length in pairs if length)

    @property
    def share(self) -> float:
        """The share of the run that is done, in episodes if it has `max_ep`, or else in steps."""
        return self.episodes / self.max_ep if self.max_ep else self.steps / (self.t_max or 1)

    def after(self, steps: int, episodes: int) -> Progress:
        return self._replace(steps=self.steps + steps, episodes=self.episodes + episodes)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(WorkersConfig, GameConfig):
    SAME_AS_START: ClassVar[tuple[str, ...]] = ("output", "uncer")
    VARIANTS: ClassVar[tuple[str, ...]] = ("policy",)
    PROGRAM_LENGTH: ClassVar[tuple[str, ...]] = ("t_max", "max_ep")
    EXPLORES: ClassVar[bool] = True

    env: str = options.game(
        "Chain-15", "The game: Chain-n, ChainOrdered-n, Toy, or any that alphazero.main takes."
    )
    t_max: int | None = options.length(2500, "End the run after this many steps.")
    max_ep: int | None = options.length(
        2500, "End the run once it has played more than this many episodes."
    )
    max_episode_steps: int | None = options.horizon(
        "max_ep_len", "On the authors' games, wrapped ids and Atari the default is 200."
    )
    n_ep_collect: int = option(1, "Episodes of one iteration.", at_least=1, at_most=10_000)
    workers: int = options.workers("Processes that send gradients to one set of weights.")

    network: Literal["multiple", "single"] = option(
        "multiple",
        "Give each action its own MLP (multiple), or share one among all actions (single).",
    )
    n_layers: int = option(
        2, "Layers of an MLP, counting the output layer.", at_least=1, at_most=100
    )
    n_hidden: int = option(256, "Units in a hidden layer.", at_least=1, at_most=8192)
    nonlin: Literal["elu", "relu", "tanh"] = option("elu", "Activation of the hidden layers.")

    output: Literal["gaussian", "deterministic", "categorical", "mog"] = option(
        "gaussian", "The family of the return distribution; mog is a mixture of Gaussians."
    )
    loss: Literal["analytic", "sample"] = option(
        "analytic",
        "Fit the target distribution in closed form (analytic), or returns drawn from it (sample).",
    )
    distance: Literal["ce", "kl", "bhat", "hel"] = option(
        "ce", "The loss between two Gaussians: cross-entropy, KL, Bhattacharyya or Hellinger."
    )
    sd_output_bias: float = option(
        1.0, "Constant added to each predicted standard deviation before its softplus."
    )
    n_bins: int = option(51, "Bins of the categorical output.", at_least=2, at_most=1000)
    cat_min: float = option(
        -1.0,
        "Least return that the categorical output can represent. "
        "On your own games, the default follows from random play.",
    )
    cat_max: float = option(
        1.0,
        "Largest return that the categorical output can represent. "
        "On your own games, the default follows from random play.",
    )
    n_mix: int = option(
        5, "With --output=mog, the Gaussians in the mixture.", at_least=1, at_most=100
    )

    uncer: Literal["dropout", "vi", "lin_bay"] = option(
        "dropout",
        "How the weights' uncertainty is modelled: dropout, variational inference or Bayesian "
        "linear regression. dropout-0.9 also sets --p_dropout, and vi-0.1 sets --sigma_prior.",
    )
    p_dropout: float = option(
        1.0, "With --uncer=dropout, the chance that a unit is kept.", above=0, at_most=1
    )
    prior_type: Literal["spike", "gaussian"] = option(
        "spike", "With --uncer=vi, the prior over the weights."
    )
    sigma_prior: float = option(
        1.0, "With --uncer=vi or lin_bay, the standard deviation of the weights' prior.", above=0
    )
    kl_mode: Literal["sample", "analytic"] = option(
        "sample", "With --uncer=vi, whether the KL term is sampled or computed in closed form."
    )
    k: int = option(4, "With --uncer=vi, the factor on --n_epochs.", at_least=1, at_most=1000)

    policy: Literal["thompson", "ucb", "egreedy"] = option(
        "thompson", "The exploration policy. thompson-3 also sets --n_thompson_sample."
    )
    n_thompson_sample: int = option(
        1,
        "Draws of each return in Thompson sampling; the largest counts.",
        at_least=1,
        at_most=1000,
    )
    fix_seed_per_roll_out: bool = option(
        False, "Draw the weights once for each episode, and not at each step."
    )
    e_init: float = option(
        0.05, "With --policy=egreedy, the chance of a random action at the start.", **_SHARE
    )
    e_final: float = option(
        0.05,
        "With --policy=egreedy, the chance of a random action after --anneal_frac of the run.",
        **_SHARE,
    )
    anneal_frac: float = option(
        0.1, "Share of the run over which epsilon falls.", above=0, at_most=1
    )

    gamma: float = option(0.995, "Discount of one step.", **_SHARE)
    lambda_: float = option(
        0.0,
        "Lambda of the TD(lambda) targets. A target that is a distribution always spans one step.",
        **_SHARE,
    )
    n_rep_mc: int = option(
        2,
        "Targets made for each transition, each with a new draw of the weights.",
        at_least=1,
        at_most=1000,
    )
    n_rep_target: int = option(
        1, "With --loss=sample, draws for each target.", at_least=1, at_most=1000
    )
    target_net: bool = option(True, "Take targets from a copy of the network.")
    store_copy_freq: int = option(700, "Copies to the target network in the whole run.", at_least=1)
    off_policy: bool = option(
        False, "Let the policy choose each target's next action again, in place of the one played."
    )
    off_policy_on_mean: bool = option(
        False, "When a target's next action is chosen again, take the largest mean return."
    )
    double_dqn: bool = option(False, "Choose a target's next action with the online network.")

    replay_size: int = options.replay(100_000)
    min_replay_size: int = option(
        5000, "The replay is used once it holds more records than this.", at_least=0
    )
    replay_frac: float = option(
        1.0, "Replayed transitions for each new one.", at_least=0, at_most=1000
    )
    prioritized_frac: float = option(
        0.0, "Share of the replayed transitions that are taken by priority.", **_SHARE
    )
    priority_type: Literal["loss", "td"] = option("loss", "What the priority of a transition is.")

    lr: float = option(0.001, "Learning rate of the network.", above=0)
    batch_size: int = options.batch(32)
    n_epochs: int = option(1, "Passes over the transitions of one iteration.", at_least=1)
    decay_lr: Literal["inverse", "linear"] | None = option(None, "How the learning rate falls.")
    decay_rate: float = option(
        0.01, "With --decay_lr=inverse, the decay for each episode.", at_least=0
    )
    clip_gradients: bool = option(False, "Clip each gradient by --clip_value or --clip_global.")
    clip_value: float = option(1.0, "With --clip_gradients, the bound on each element.", above=0)
    clip_global: float = option(
        0.0, "With --clip_gradients, a bound on the norm; 0 clips the elements.", at_least=0
    )

    evaluate_freq: int = option(750, "Evaluations in the whole run.", at_least=1)
    n_eval: int = option(2, "Episodes of one evaluation; 0 turns it off.", at_least=0)
    eval_on_mean_output: bool = option(
        False, "In evaluations, take the action with the largest mean return."
    )
    eval_on_mean_params: bool = option(False, "Evaluate without weight noise.")
    visualize: bool = option(
        True, "On Chain and Toy, draw distributions and visits into plots/.", may_change=True
    )

    @classmethod
    def defaults_for(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        defaults = cls.horizon_on_their_games(given, AUTHORS_HORIZON)
        is_theirs = is_authors_game(cls.value_in(given, "env"))
        if cls.value_in(given, "output") == "categorical" and not is_theirs:
            from common.envs.survey import largest_return  # Late, for the sake of --help.

            names = ("env", "env_kwargs", "seed", "max_episode_steps", "gamma")
            end = largest_return(*(cls.value_in({**defaults, **given}, name) for name in names))
            defaults |= {"cat_min": -end, "cat_max": end}
        return defaults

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
        left = 1 - min(1, progress.share / self.anneal_frac)
        return self.e_final + (self.e_init - self.e_final) * left**2

    def rate(self, progress: Progress) -> float:
        if self.decay_lr == "linear":
            return self.lr * (1 - 0.9 * min(1, progress.share / 0.7))
        return self.lr / (1 + self.decay_rate * progress.episodes) if self.decay_lr else self.lr
