"""The networks of the deep agents. Hidden layers use ReLU, and nothing is normalised."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import KerasTensor as Tensor

from common.nets.plain import plain_model
from common.nets.torsos import Torso
from common.randomness import draw_seed

CONTEXT_UNITS = 10
IMAGE_HEAD_UNITS = 512
DDPG_UNITS = (400, 300)
_LARGE_IMAGE = 60  # From this side on, the first convolution is the one for 84x84.


class Layers:
    """Makes layers whose kernels and biases start in U(+-1 / sqrt(fan in)), as in PyTorch."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def dense(self, x: Tensor, units: int, activation: str | None = None) -> Tensor:
        return keras.layers.Dense(units, activation, **self._initialisers(x.shape[-1]))(x)

    def hidden(self, x: Tensor, units: Sequence[int]) -> Tensor:
        for width in units:
            x = self.dense(x, width, "relu")
        return x

    def convolutions(self, x: Tensor) -> Tensor:
        first = (32, 8, 4) if min(x.shape[1:3]) >= _LARGE_IMAGE else (32, 4, 2)
        for filters, size, stride in (first, (64, 4, 2), (64, 3, 1)):
            initialisers = self._initialisers(size * size * x.shape[-1])
            x = keras.layers.Conv2D(filters, size, stride, activation="relu", **initialisers)(x)
        return keras.layers.Flatten()(x)

    def _initialisers(self, fan_in: int) -> dict[str, Any]:
        bound = 1 / math.sqrt(fan_in)
        return {
            name: keras.initializers.RandomUniform(-bound, bound, seed=draw_seed(self._rng))
            for name in ("kernel_initializer", "bias_initializer")
        }


def _join(*tensors: Tensor) -> Tensor:
    return keras.layers.Concatenate()(list(tensors))


def build_q_networks(
    agent: str,
    shape: tuple[int, ...],
    outputs: int,
    max_skip: int,
    hidden_units: Sequence[int],
    scale: float,
    rng: np.random.Generator,
    torso: Torso | None = None,
) -> dict[str, keras.Model]:
    """Gives "q": s -> Q(s, .). TempoRL adds "skip": [s, action index] -> K(s, . | a)."""
    layers, is_image = Layers(rng), len(shape) == 3
    state, action = keras.Input(shape, name="observation"), keras.Input((1,), name="action")

    def trunk() -> Tensor:
        if torso:
            return torso(state)
        if not is_image:
            return layers.hidden(state, hidden_units)
        return layers.convolutions(state if scale == 1 else keras.layers.Rescaling(scale)(state))

    def head(x: Tensor, size: int) -> Tensor:
        units = [IMAGE_HEAD_UNITS] if is_image and not torso else []
        return layers.dense(layers.hidden(x, units), size)

    features = trunk()
    networks = {"q": keras.Model(state, head(features, outputs))}
    if agent in ("tdqn", "t-dqn"):
        context = layers.hidden(action, [CONTEXT_UNITS])
        skip = head(_join(features if agent == "tdqn" else trunk(), context), max_skip)
        networks["skip"] = keras.Model([state, action], skip)
    elif agent == "tqn":
        seen = torso(state) if torso else state
        skip = head(layers.hidden(_join(seen, action), hidden_units), max_skip)
        networks["skip"] = keras.Model([state, action], skip)
    return networks


def build_ddpg_networks(
    agent: str,
    shape: tuple[int, ...],
    action_size: int,
    max_skip: int,
    rng: np.random.Generator,
    torso: Torso | None = None,
) -> dict[str, keras.Model]:
    """Gives "actor", "critic" and, for TempoRLDDPG, "skip". FiGAR's action is [a, p(1..J)]."""
    layers, state = Layers(rng), keras.Input(shape, name="observation")
    first = torso(state) if torso else layers.hidden(state, DDPG_UNITS[:1])
    second = () if torso else DDPG_UNITS[1:]
    chosen = layers.dense(layers.hidden(first, second), action_size, "tanh")
    if agent == "FiGARDDPG":
        skip_policy = layers.dense(layers.hidden(first, second), max_skip, "softmax")
        chosen = _join(chosen, skip_policy)
    action = keras.Input(chosen.shape[1:], name="action")

    def critic(outputs: int) -> keras.Model:
        hidden = layers.hidden(_join(torso(state) if torso else state, action), DDPG_UNITS)
        return keras.Model([state, action], layers.dense(hidden, outputs))

    networks = {"actor": keras.Model(state, chosen), "critic": critic(1)}
    return networks | ({"skip": critic(max_skip)} if agent == "TempoRLDDPG" else {})


def combine(networks: dict[str, keras.Model]) -> keras.Model:
    """One model with an output for each network: what model.weights.h5 is saved from."""
    inputs = max((network.inputs for network in networks.values()), key=len)
    return keras.Model(inputs, {name: network.output for name, network in networks.items()})


def named_outputs(networks: dict[str, keras.Model]) -> keras.Model:
    """Maps observations to "q" and, for DDPG, "action". Any "skip" is that of the chosen action."""
    first = networks.get("q") or networks["actor"]
    state = keras.Input(first.input.shape[1:], name="observation")
    if "q" in networks:
        outputs = {"q": first(state)}
        action = keras.ops.cast(keras.ops.argmax(outputs["q"], 1, keepdims=True), "float32")
    else:
        action = first(state)
        outputs = {"action": action, "q": networks["critic"]([state, action])}
    if "skip" in networks:
        outputs["skip"] = networks["skip"]([state, action])
    return plain_model(keras.Model(state, outputs))
