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
from common.randomness import draw_seed, stream
from doublegum.config import STREAM_UNITS, Config, ContinuousConfig
from doublegum.spectral import SpectralDense


class Networks(NamedTuple):
    whole: keras.Model  # What model.weights.h5 is saved from.
    acting: keras.Model  # s -> the action, or numbers that rank the actions as Q does.
    judging: keras.Model  # The Q-network, or the critics.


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
    if isinstance(config, Config):
        return _q_network(config, state, game.num_actions, rng)
    return _actor_and_critics(config, state, game.action_size, rng)


def _q_network(config: Config, state: Tensor, actions: int, rng: np.random.Generator) -> Networks:
    """Gives "q" [B, A] and, for DoubleGum, "spread" [B, 1]."""
    layers = _Layers(config.network_groups, config.network_sn, rng)
    trunk = layers.blocks(keras.layers.Flatten()(state), config.network)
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
    config: ContinuousConfig, state: Tensor, size: int, rng: np.random.Generator
) -> Networks:
    """The critics give a Q each; DoubleGum's one gives Q and its spread."""
    flat, action = keras.layers.Flatten()(state), keras.Input((size,), name="action")
    layers = _Layers(config.actor_groups, config.actor_sn, rng)
    chosen = layers.dense(layers.blocks(flat, config.actor), size, gain=1.0, activation="tanh")
    layers = _Layers(config.critic_groups, config.critic_sn, rng)
    pair, outputs = keras.layers.Concatenate()([flat, action]), []
    for _ in range(config.critics):
        trunk = layers.blocks(pair, config.critic)
        outputs += [layers.dense(trunk, 1) for _ in range(2 if config.policy == "DoubleGum" else 1)]
    judged = keras.layers.Concatenate()(outputs)
    whole = keras.Model([state, action], {"actor": chosen, "critic": judged})
    return Networks(whole, keras.Model(state, chosen), keras.Model([state, action], judged))
