"""A network in training: its optimiser, and the target copy that trails it."""

import contextlib
from collections.abc import Callable, Iterator

import keras
import tensorflow as tf

from common.nets.optimizers import Adam


class Trained:
    """Two of these may share layers. Each then keeps its own Adam moments for them."""

    def __init__(
        self, model: keras.Model, rate: float, clip: float = 0.0, has_target: bool = True
    ) -> None:
        """`clip` bounds each element of the gradient; 0 does not."""
        self.model = model
        self._weights = [weight.value for weight in model.trainable_weights]
        self._optimizer = Adam(self._weights, rate)
        self._clip = clip
        self._statistics = [weight.value for weight in model.non_trainable_weights]
        self.variables = [*self._weights, *self._optimizer.variables, *self._statistics]
        self._copied: list[tf.Variable] = []
        self._trailing: list[tf.Variable] = []
        if has_target:
            self.target = keras.models.clone_model(model)
            self._trailing = [weight.value for weight in self.target.trainable_weights]
            self._copied = [weight.value for weight in self.target.non_trainable_weights]
            self.variables += self._trailing + self._copied
            self.move_target(1.0)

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
            tape.watch(self._weights)
            yield tape

    def descend(self, tape: tf.GradientTape, loss: tf.Tensor) -> None:
        gradients = tape.gradient(loss, self._weights)
        if self._clip:
            gradients = [tf.clip_by_value(g, -self._clip, self._clip) for g in gradients]
        self._optimizer.apply(gradients)

    def move_target(self, tau: float) -> None:
        """target <- tau online + (1 - tau) target, if there is one. Statistics are copied."""
        for trailing, weight in zip(self._trailing, self._weights, strict=False):
            trailing.assign(weight if tau == 1 else tau * weight + (1 - tau) * trailing)
        for copy, statistic in zip(self._copied, self._statistics, strict=False):
            copy.assign(statistic)
