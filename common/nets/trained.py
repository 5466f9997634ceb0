"""A network in training: its optimiser, and the target copy that trails it."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from common.nets.optimizers import Adam, MakeOptimizer
from common.nets.stateless import call_with


class Trained:
    """A model with its optimiser. Two of these may share layers, and each keeps its own moments.

    Args:
      rate: the learning rate.
      clip: bounds each element of the gradient; 0 does not.
      has_target: whether there is a `target` network.
      optimizer: makes the optimiser. `common.nets.optimizers.choose` gives the one of --optimizer.
      max_norm: bounds the norm of the whole gradient; 0 or None does not.
    """

    def __init__(
        self,
        model: keras.Model,
        rate: float,
        clip: float = 0.0,
        has_target: bool = True,
        optimizer: MakeOptimizer = Adam,
        max_norm: float | None = None,
    ) -> None:
        self.model, self.has_target = model, has_target
        self.weights = [weight.value for weight in model.trainable_weights]
        self._optimizer = optimizer(self.weights, rate)
        self._clip, self._max_norm = clip, max_norm
        # All that an update changes, dropout's seeds included, in the order of checkpoints.
        self.variables = [v.value for v in model.variables] + self._optimizer.variables
        if has_target:
            self.target = Target(model)
            others = [variable.value for variable in model.non_trainable_variables]
            self.variables = self.weights + self._optimizer.variables + others
            self.variables += self.target.variables

    def __call__(self, inputs: Any) -> Any:
        """A training pass: norms use the batch and learn its statistics, and dropout drops."""
        return self.model(inputs, training=True)

    def l2_loss(self) -> tf.Tensor:
        """Half the sum of the squared weights. TensorFlow would reorder a chain of additions."""
        return tf.reduce_sum(tf.stack(list(map(tf.nn.l2_loss, self.weights))))

    def minimise(self, compute_loss: Callable[[], tf.Tensor]) -> tf.Tensor:
        """Takes one gradient step, and returns the loss."""
        with self.tape() as tape:
            loss = compute_loss()
        self.descend(tape, loss)
        return loss

    @contextlib.contextmanager
    def tape(self) -> Iterator[tf.GradientTape]:
        """Records the gradient for this network's weights alone."""
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(self.weights)
            yield tape

    def descend(
        self, tape: tf.GradientTape, loss: tf.Tensor, rate: tf.Tensor | None = None
    ) -> tf.Tensor:
        """One step down the loss and the layers' own penalties, as Keras's `fit` takes it.

        A `rate` takes the place of the constant one. Returns the gradient's norm before clipping.
        """
        with tape:
            loss = sum(self.model.losses, loss)
        gradients = [  # A weight may be unused, and an embedding's gradient is sparse.
            tf.zeros_like(weight) if gradient is None else tf.convert_to_tensor(gradient)
            for weight, gradient in zip(
                self.weights, tape.gradient(loss, self.weights), strict=True
            )
        ]
        norm = tf.linalg.global_norm(gradients)
        if self._clip:
            gradients = [tf.clip_by_value(g, -self._clip, self._clip) for g in gradients]
        if self._max_norm:
            gradients, _ = tf.clip_by_global_norm(gradients, self._max_norm, norm)
        self._optimizer.apply(gradients, rate)
        for weight in self.model.trainable_weights:
            if weight.constraint is not None:
                weight.assign(weight.constraint(weight))
        return norm

    def move_target(self, tau: float) -> None:
        if self.has_target:
            self.target.move(tau)


class Target:
    """A model under weights that trail its own. It is always in inference mode."""

    def __init__(self, model: keras.Model) -> None:
        self._model = model
        self._copies = {id(weight): tf.Variable(weight.value) for weight in model.weights}
        ordered = model.trainable_weights + model.non_trainable_weights
        self.variables = [self._copies[id(weight)] for weight in ordered]

    def __call__(self, inputs: Any) -> Any:
        return call_with(self._model, list(self._copies.values()), inputs)

    def get_weights(self) -> list[np.ndarray]:
        return [copy.numpy() for copy in self._copies.values()]

    def move(self, tau: float) -> None:
        """target <- tau online + (1 - tau) target. Statistics, such as a norm's, are copied."""
        for weight in self._model.weights:
            copy, online = self._copies[id(weight)], weight.value
            copy.assign(tau * online + (1 - tau) * copy if weight.trainable and tau < 1 else online)
