"""The networks. A spread is given before its softplus, which is `doublegum.gumbel.to_sigma`."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import KerasTensor as Tensor

from common.envs.game import Game
from common.nets.layers import GroupNorm
from common.nets.plain import plain_model
from common.nets.torsos import Torso, users_torso
from common.randomness import draw_seed, stream
from doublegum.config import STREAM_UNITS, Config, ContinuousConfig
from doublegum.gumbel import LEAST_SIGMA
from doublegum.spectral import SpectralDense


class Networks(NamedTuple):
    whole: keras.Model  # What model.weights.h5 is saved from.
    acting: keras.Model  # s -> the action, or numbers that rank the actions as Q does.
    critic: keras.Model  # The Q-network, or the critics.

    def named_outputs(self, has_spread: bool) -> keras.Model:
        """Maps observations to "q", and to any "action" and "sigma", in stock Keras layers.

        With an actor, "q" has each critic's value of its action. DoubleGum alone `has_spread`.
        """
        state = keras.Input(self.acting.input.shape[1:], name="observation")
        if len(self.critic.inputs) == 1:
            outputs = dict(self.critic(state))
        else:
            action = self.acting(state)
            q = self.critic([state, action])
            outputs = {"action": action, "q": q}
            if has_spread:
                outputs |= {"q": q[:, :1], "spread": q[:, 1:]}
        if has_spread:
            outputs["sigma"] = keras.ops.softplus(outputs.pop("spread")) + LEAST_SIGMA
        return plain_model(keras.Model(state, outputs))


@dataclasses.dataclass(frozen=True)
class _Layers:
    groups: int
    spectral: bool
    rng: np.random.Generator

    def dense(self, x: Tensor, units: int, gain: float = math.sqrt(2), **options: Any) -> Tensor:
        options["kernel_initializer"] = keras.initializers.Orthogonal(gain, draw_seed(self.rng))
        if self.spectral:
            return SpectralDense(units, u_seed=draw_seed(self.rng), **options)(x)
        return keras.layers.Dense(units, **options)(x)

    def blocks(self, x: Tensor, widths: Sequence[int]) -> Tensor:
        for width in widths:
            x = self.dense(x, width)
            if self.groups:
                x = GroupNorm(self.groups, epsilon=1e-5, center=False, scale=False)(x)
            x = keras.layers.ReLU()(x)
        return x


def build_networks(config: Config | ContinuousConfig, game: Game) -> Networks:
    state, rng = keras.Input(game.spec.shape, name="observation"), stream(config.seed, "network")
    torso = users_torso(config, game.spec)
    # The paper's network reads no pixels. Those of a user's game are scaled as a torso's are.
    scales = game.spec.dtype == np.uint8 and config.game_rules > 1
    flat = keras.layers.Flatten()(keras.layers.Rescaling(1 / 255)(state) if scales else state)
    if isinstance(config, Config):
        return _q_network(config, state, flat, game.num_actions, torso, rng)
    return _actor_and_critics(config, state, flat, game.action_size, torso, rng)


def _q_network(
    config: Config,
    state: Tensor,
    flat: Tensor,
    actions: int,
    torso: Torso | None,
    rng: np.random.Generator,
) -> Networks:
    """Gives "q" [B, A] and, for DoubleGum, "spread" [B, 1]."""
    layers = _Layers(config.network_groups, config.network_sn, rng)
    trunk = torso(state) if torso else layers.blocks(flat, config.network)
    if config.is_duelling:
        value = layers.dense(layers.blocks(trunk, [STREAM_UNITS]), 1, use_bias=False)
        ranking = layers.dense(layers.blocks(trunk, [STREAM_UNITS]), actions, use_bias=False)
        outputs = {"q": value + ranking - keras.ops.mean(ranking, axis=1, keepdims=True)}
    else:
        ranking = layers.dense(trunk, actions, gain=1.0)
        outputs = {"q": ranking}
    if config.policy == "DoubleGum":
        outputs["spread"] = layers.dense(trunk, 1, gain=1.0, use_bias=False)
    model = keras.Model(state, outputs)
    return Networks(model, keras.Model(state, ranking), model)


def _actor_and_critics(
    config: ContinuousConfig,
    state: Tensor,
    flat: Tensor,
    size: int,
    torso: Torso | None,
    rng: np.random.Generator,
) -> Networks:
    """The critics give a Q each; DoubleGum's one gives Q and its spread."""
    action = keras.Input((size,), name="action")
    layers = _Layers(config.actor_groups, config.actor_sn, rng)
    trunk = torso(state) if torso else layers.blocks(flat, config.actor)
    chosen = layers.dense(trunk, size, gain=1.0, activation="tanh")
    layers = _Layers(config.critic_groups, config.critic_sn, rng)
    pair, outputs = keras.layers.Concatenate()([flat, action]), []
    for _ in range(config.critics):
        if torso:  # The critic keeps its own layers, which mix the features with the action.
            pair = keras.layers.Concatenate()([torso(state), action])
        trunk = layers.blocks(pair, config.critic)
        outputs += [layers.dense(trunk, 1) for _ in range(2 if config.policy == "DoubleGum" else 1)]
    values = keras.layers.Concatenate()(outputs)
    whole = keras.Model([state, action], {"actor": chosen, "critic": values})
    return Networks(whole, keras.Model(state, chosen), keras.Model([state, action], values))
