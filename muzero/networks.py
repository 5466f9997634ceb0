"""The representation h, the dynamics g, and the heads, for each preset."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import KerasTensor as Tensor
from keras import layers, ops

from common.envs.observations import ObservationSpec
from common.learning.support import Support
from common.nets.layers import GroupNorm, UnitRange
from common.nets.plain import plain_model
from common.nets.residual import Residual, with_planes
from common.nets.torsos import scaled_pixels, users_torso
from common.randomness import draw_seed, stream
from muzero.config import Config
from muzero.transform import EPSILON

MOTION_GAIN = 4.0
_ACTION_PLANES = 2
SIGNS = Support(-1.0, 1.0, 3)  # The other player moves next, nobody does, or the mover again.


class Networks(NamedTuple):
    representation: keras.Model  # [stacked frames, the H actions that led to them] -> s
    dynamics: keras.Model  # [s, one-hot action] -> x, and s' = scale(x)
    reward: keras.Model  # x -> logits
    policy: keras.Model  # s -> logits
    value: keras.Model  # s -> logits
    consistency: Sequence[keras.Model]  # The projector and the predictor, if that loss is on.
    log_value: bool = False  # Which transform the rewards and values are under.
    sign: keras.Model | None = None  # With two players, x -> logits over `SIGNS`.

    def whole(self) -> keras.Model:
        """All networks as one model, which is saved as model.weights.h5."""
        action = keras.Input(self.dynamics.inputs[1].shape[1:])
        state = self.representation(self.representation.inputs)
        advanced = self.dynamics([state, action])[0]
        outputs = [head(advanced) for head in (self.reward, self.sign) if head is not None]
        outputs += [self.policy(state), self.value(state)]
        for part in self.consistency:
            state = part(state)
        return keras.Model([*self.representation.inputs, action], [*outputs, state])

    def named_outputs(self, support: Support) -> keras.Model:
        """Maps observations to "state", the "policy" logits and "value", in stock Keras layers.

        The actions before an observation, which only the atari preset reads, are taken to be 0.
        """
        frames, history = (x.shape[1:] for x in self.representation.inputs)
        observation = keras.Input(frames, name="observation")
        actions = ops.zeros_like(layers.Flatten()(observation)[:, : history[0]])
        state = self.representation([observation, actions])
        y = expected(self.value(state), support)
        # The inverses of `muzero.transform`, in operations that Keras can save.
        c = ops.abs(y) + 1 + EPSILON
        u = 2 * c / (1 + ops.sqrt(1 + 4 * EPSILON * c))
        value = y * (u + 1) / (1 + EPSILON * (u + 1))
        if self.log_value:
            value = ops.sign(y) * ops.expm1(ops.abs(y))
        outputs = {"state": state, "policy": self.policy(state), "value": value}
        return plain_model(keras.Model(observation, outputs))


def expected(logits: Tensor, support: Support) -> Tensor:
    """[B, 1] the mean of the distribution that [B, atoms] logits put on the support."""
    atoms = keras.initializers.Constant(support.points[:, None].tolist())
    return layers.Dense(1, use_bias=False, kernel_initializer=atoms)(layers.Softmax()(logits))


class _Small:
    """Dense layers. Kernels are normal with a deviation of 1 / sqrt(fan in), cut at two of them."""

    projection = 64

    def __init__(self, config: Config, spec: ObservationSpec) -> None:
        self._config, self._spec, self._rng = config, spec, stream(config.seed, "network")

    def represent(self, frames: Tensor, actions: Tensor, num_actions: int) -> Tensor:
        return self.to_state(frames)

    def to_state(self, features: Tensor) -> Tensor:
        """The last layer of h after a user's torso. It gives the shape that g works on."""
        return self.dense(layers.Flatten()(features), self._config.state_units)

    def advance(self, state: Tensor, action: Tensor) -> Tensor:
        x = self.dense(layers.Concatenate()([state, action]), self._config.hidden_units, "elu")
        return self.dense(x, self._config.state_units)

    def head(self, x: Tensor) -> Tensor:
        """All of a head but its last layer."""
        return self.dense(x, self._config.hidden_units, "elu")

    def dense(self, x: Tensor, units: int, activation: str | None = None) -> Tensor:
        return layers.Dense(units, activation, **self._start(x.shape[-1]))(x)

    def _start(self, fan_in: int) -> dict[str, Any]:
        deviation, seed = 1 / math.sqrt(fan_in), draw_seed(self._rng)
        return {"kernel_initializer": keras.initializers.TruncatedNormal(0, deviation, seed)}


class _Board(_Small):
    """Dense residual blocks, which are cheap enough for a search on a CPU."""

    def __init__(self, config: Config, spec: ObservationSpec) -> None:
        super().__init__(config, spec)
        # A layer norm: each unrolled step has statistics of its own, which a batch norm would mix.
        self._parts = Residual(config.hidden_units, self._rng, norm=lambda: GroupNorm(1))

    def represent(self, frames: Tensor, actions: Tensor, num_actions: int) -> Tensor:
        return self.residual(layers.Flatten()(frames))

    def advance(self, state: Tensor, action: Tensor) -> Tensor:
        return self.residual(layers.Concatenate()([state, action]))

    def head(self, x: Tensor) -> Tensor:
        return self._parts.layer(x, self._config.hidden_units // 2)

    def residual(self, x: Tensor) -> Tensor:
        x = self._parts.tower(self._parts.layer(x), blocks=1)
        return self.dense(x, self._config.state_units)


class _BoardConv(_Board):
    """The state keeps the shape of the board, so a pattern is learnt once for all its places."""

    def represent(self, frames: Tensor, actions: Tensor, num_actions: int) -> Tensor:
        return self._parts.tower(_as_grid(self._parts.stem(frames, self._spec)), blocks=1)

    def to_state(self, features: Tensor) -> Tensor:
        return self._parts.layer(_as_grid(features), size=1)

    def advance(self, state: Tensor, action: Tensor) -> Tensor:
        """No game says where on its board an action lies, so the action's planes are learnt."""
        shape = (*state.shape[1:3], _ACTION_PLANES)
        planes = layers.Reshape(shape)(self.dense(action, math.prod(shape)))
        x = self._parts.layer(layers.Concatenate()([state, planes]))
        return self._parts.tower(x, blocks=1)

    def head(self, x: Tensor) -> Tensor:
        """The pooled features tell whether a pattern, such as a winning line, is anywhere."""
        pooled = layers.AveragePooling2D(x.shape[1:3])(self._parts.layer(x, size=1))
        scaled = layers.Rescaling(math.sqrt(x.shape[1] * x.shape[2]))(layers.Flatten()(pooled))
        return layers.Concatenate()([self._parts.head(x), scaled])


class _AtariSmall(_Small):
    channels = 32

    def represent(self, frames: Tensor, actions: Tensor, num_actions: int) -> Tensor:
        x = _motion(frames, history=actions.shape[1])
        for filters in (16, 32, 32):
            x = self.conv(x, filters, stride=2)
        return self.residual(x, 1)

    def to_state(self, features: Tensor) -> Tensor:
        return self.conv(_as_grid(features), self.channels, size=1, relu=False)

    def advance(self, state: Tensor, action: Tensor) -> Tensor:
        return self.residual(self.conv(with_planes(state, [action]), self.channels), 1)

    def head(self, x: Tensor) -> Tensor:
        return self.dense(layers.Flatten()(self.conv(x, 8, size=1)), 64, "relu")

    def conv(
        self, x: Tensor, filters: int, size: int = 3, stride: int = 1, relu: bool = True
    ) -> Tensor:
        start, activation = self._start(size * size * x.shape[-1]), "relu" if relu else None
        return layers.Conv2D(filters, size, stride, "same", activation=activation, **start)(x)

    def residual(self, x: Tensor, blocks: int) -> Tensor:
        def normalised(y: Tensor) -> Tensor:
            return GroupNorm(1, epsilon=1e-5)(self.conv(y, y.shape[-1], relu=False))

        for _ in range(blocks):
            x = layers.ReLU()(layers.Add()([x, normalised(layers.ReLU()(normalised(x)))]))
        return x


class _Atari(_AtariSmall):
    channels, projection = 256, 1024

    def represent(self, frames: Tensor, actions: Tensor, num_actions: int) -> Tensor:
        x = with_planes(frames, [layers.Rescaling(1 / num_actions)(actions)])
        x = self.residual(self.conv(x, 128, stride=2), 2)
        x = self.residual(self.conv(x, 256, stride=2), 3)
        return layers.AveragePooling2D(2)(self.residual(layers.AveragePooling2D(2)(x), 3))

    def advance(self, state: Tensor, action: Tensor) -> Tensor:
        return self.residual(self.conv(with_planes(state, [action]), self.channels), 2)

    def head(self, x: Tensor) -> Tensor:
        return layers.Flatten()(self.conv(self.conv(x, 64), 32))


def _as_grid(x: Tensor) -> Tensor:
    """A vector becomes a grid of one cell."""
    return x if len(x.shape) == 4 else layers.Reshape((1, 1, -1))(x)


def _motion(frames: Tensor, history: int) -> Tensor:
    """The changes between frames, amplified, and the last frame. A ball is one faint pixel."""
    mix = MOTION_GAIN * (np.eye(history, k=-1) - np.eye(history))
    mix[-1, -1] = 1
    kernel = np.kron(mix, np.eye(frames.shape[-1] // history))[None, None]
    fixed = {"kernel_initializer": keras.initializers.Constant(kernel.tolist()), "trainable": False}
    return layers.Conv2D(frames.shape[-1], 1, use_bias=False, **fixed)(frames)


def build_networks(config: Config, spec: ObservationSpec, num_actions: int) -> Networks:
    presets = {
        "small": _Small,
        "board": _Board,
        "board_conv": _BoardConv,
        "atari_small": _AtariSmall,
        "atari": _Atari,
    }
    parts = presets[config.preset](config, spec)
    frames, actions = keras.Input(spec.shape), keras.Input((spec.history,))
    if torso := users_torso(config, spec, flat=False):
        first = UnitRange()(parts.to_state(torso(frames)))
    else:
        first = UnitRange()(parts.represent(scaled_pixels(frames, spec), actions, num_actions))
    shape = first.shape[1:]
    state, action = keras.Input(shape), keras.Input((num_actions,))
    advanced = parts.advance(state, action)

    def head(name: str, size: int) -> keras.Model:
        x = keras.Input(shape)
        logits = layers.Dense(size, kernel_initializer="zeros")(parts.head(x))
        return keras.Model(x, logits, name=name)

    return Networks(
        keras.Model([frames, actions], first, name="representation"),
        keras.Model([state, action], [advanced, UnitRange()(advanced)], name="dynamics"),
        head("reward", config.num_cat),
        head("policy", num_actions),
        head("value", config.num_cat),
        _consistency_networks(parts, shape) if config.consistency_weight else (),
        config.log_value,
        head("sign", SIGNS.size) if config.players == 2 else None,
    )


def _consistency_networks(parts: _Small, shape: tuple[int, ...]) -> tuple[keras.Model, ...]:
    def stage(x: Tensor, units: int) -> Tensor:
        return layers.BatchNormalization(epsilon=1e-5)(parts.dense(x, units))

    size = parts.projection
    state, projected = keras.Input(shape), keras.Input((size,))
    x = layers.Flatten()(state)
    for _ in range(2):
        x = layers.ReLU()(stage(x, size))
    predicted = parts.dense(layers.ReLU()(stage(projected, size // 2)), size)
    return (
        keras.Model(state, stage(x, size), name="projector"),
        keras.Model(projected, predicted, name="predictor"),
    )
