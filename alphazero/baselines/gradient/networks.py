"""The policy and the value function, which share no weight."""

import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from alphazero.baselines.flat import Flat
from alphazero.baselines.gradient.config import GradientConfig, TRPOConfig
from common.envs.game import Game
from common.envs.playthrough import Playthrough
from common.inference.acting import ActingNetworks
from common.learning.distributions import among_legal, softmax
from common.nets.backend import import_distributions
from common.nets.graph import rows
from common.nets.plain import plain_model
from common.nets.torsos import users_torso
from common.randomness import draw_seed, draw_weighted, stream

_ILLEGAL = 1e9  # Off a logit. It is finite, so that the KL divergence stays so.


class LogDeviation(keras.layers.Layer):
    """A trained vector that does not depend on the state."""

    def build(self, shape: tuple) -> None:
        self.log_std = self.add_weight(shape[1:], "zeros")

    def call(self, mean: tf.Tensor) -> tf.Tensor:
        return tf.zeros_like(mean) + self.log_std

    def plain(self, mean: keras.KerasTensor) -> keras.KerasTensor:
        """The same function in stock Keras layers, for `common.nets.plain`."""
        bias = keras.initializers.Constant(self.log_std.numpy().tolist())
        return keras.layers.Dense(mean.shape[1], None, True, "zeros", bias)(mean)


class Networks:
    def __init__(self, config: GradientConfig, game: Game) -> None:
        rng, state = stream(config.seed, "network"), keras.Input(game.spec.shape)
        torso = users_torso(config, game.spec)

        def mlp(outputs: int, gain: float) -> keras.KerasTensor:
            x, hidden = state, [(width, "tanh", math.sqrt(2)) for width in config.widths]
            if torso:
                x, hidden = torso(state), []
            for units, activation, scale in [*hidden, (outputs, None, gain)]:
                start = keras.initializers.Orthogonal(scale, draw_seed(rng))
                x = keras.layers.Dense(units, activation, kernel_initializer=start)(x)
            return x

        self._spread = LogDeviation() if game.continuous else None
        if self._spread is None:
            outputs = {"logits": (head := mlp(game.num_actions, 0.01))}
        else:
            outputs = {"mean": (head := mlp(game.action_size, 0.01)), "log_std": self._spread(head)}
        self.policy = Flat(keras.Model(state, dict(outputs)))
        if isinstance(config, TRPOConfig):
            outputs["value"] = mlp(1, 1.0)
            self.value = keras.Model(state, outputs["value"])
        self.whole = keras.Model(state, outputs)  # What model.weights.h5 is saved from.
        self._size, self._mask_size = game.spec.shape[0], game.mask_size
        self.states = rows(self._size + self._mask_size)
        self.actions = rows(game.action_size) if game.continuous else rows(dtype="int32")
        self._acting = ActingNetworks({"policy": keras.Model(state, head)}, history=1)
        self.refresh()

    def named_outputs(self) -> keras.Model:
        """Maps observations to "logits", or to "mean" and "log_std"; and for TRPO to "value"."""
        return plain_model(self.whole)

    def state_of(self, play: Playthrough) -> np.ndarray:
        """A row of `states`: the observation and, in a game with a mask, its illegal actions."""
        frame = play.frames[-1]
        return np.concatenate([frame, ~play.legal], dtype=np.float32) if self._mask_size else frame

    def values(self, states: tf.Tensor) -> tf.Tensor:
        """[B] V(s)."""
        return self.value(states[:, : self._size])[:, 0]

    def distribution(self, theta: tf.Tensor, states: tf.Tensor) -> Any:
        """pi_theta(. | s): a softmax, or a diagonal Gaussian."""
        tfd, outputs = import_distributions(), self.policy(theta, states[:, : self._size])
        if "logits" in outputs:
            penalty = _ILLEGAL * states[:, self._size :] if self._mask_size else 0.0
            return tfd.Categorical(outputs["logits"] - penalty)
        return tfd.Independent(tfd.Normal(outputs["mean"], tf.exp(outputs["log_std"])), 1)

    def set_theta(self, theta: np.ndarray) -> None:
        self.policy.write(theta)
        self.refresh()

    def refresh(self) -> None:
        """Call this when the weights have changed."""
        self._acting.refresh()
        if self._spread is not None:
            self._deviation = np.exp(self._spread.log_std.numpy())

    def sample(self, play: Playthrough, rng: np.random.Generator) -> Any:
        """A `common.play.Policy`. The game clips a continuous action to its bounds."""
        output = self._acting.predict("policy", play.frames)
        if self._spread is None:
            return draw_weighted(softmax(among_legal(output, play.mask), 1.0).tolist(), rng)
        return output + self._deviation * rng.standard_normal(len(output))

    def greedy(self, play: Playthrough, rng: np.random.Generator) -> Any:
        return self.likeliest(play.frames[-1], play.mask)

    def likeliest(self, frame: np.ndarray, mask: np.ndarray | None = None) -> Any:
        output = self._acting.predict("policy", (frame,))
        return (
            int(among_legal(output, mask).argmax())
            if self._spread is None
            else output.astype(float)
        )
