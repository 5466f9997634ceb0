"""Adam and RMSprop as the papers ran them, and Keras's other optimisers."""

import functools
from collections.abc import Callable, Sequence
from typing import Protocol

import keras
import tensorflow as tf

from common.errors import UsageError


class Optimizer(Protocol):
    variables: list[tf.Variable]

    def apply(self, gradients: Sequence[tf.Tensor], rate: tf.Tensor | None = None) -> None:
        """A `rate` takes the place of the constant one."""


MakeOptimizer = Callable[[Sequence[tf.Variable], float], Optimizer]  # From weights and a rate.


class Adam:
    """m <- b1 m + (1 - b1) g;  s <- b2 s + (1 - b2) g^2;  w <- w - rate m / (sqrt(s) + epsilon).

    Both averages start at 0, and `debias` corrects for that (Kingma and Ba 2015, Algorithm 1).
    """

    def __init__(
        self,
        weights: Sequence[tf.Variable],
        rate: float,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        debias: bool = True,
    ) -> None:
        self._weights = list(weights)
        self._rate, self._beta1, self._beta2, self._epsilon = rate, beta1, beta2, epsilon
        self._means = [tf.Variable(tf.zeros_like(weight)) for weight in weights]
        self._squares = [tf.Variable(tf.zeros_like(weight)) for weight in weights]
        self._powers = tf.Variable([float(debias)] * 2)  # b1^t and b2^t, or zeros.
        self.variables = [self._powers, *self._means, *self._squares]

    def apply(self, gradients: Sequence[tf.Tensor], rate: tf.Tensor | None = None) -> None:
        powers = self._powers.assign(self._powers * [self._beta1, self._beta2])
        power1, power2 = tf.unstack(powers)
        epsilon = self._epsilon * tf.sqrt(1 - power2)  # The kernel adds it before debiasing.
        slots = zip(self._weights, self._means, self._squares, gradients, strict=True)
        for weight, mean, square, gradient in slots:
            tf.raw_ops.ResourceApplyAdam(  # One fused kernel in place of ten.
                var=weight.handle,
                m=mean.handle,
                v=square.handle,
                beta1_power=power1,
                beta2_power=power2,
                lr=self._rate if rate is None else rate,
                beta1=self._beta1,
                beta2=self._beta2,
                epsilon=epsilon,
                grad=gradient,
            )


class RMSprop:
    """s <- decay s + (1 - decay) g^2;  w <- w - rate g / (sqrt(s) + epsilon), from s = 0.

    With `as_tf1` it is TensorFlow 1's, which divides by sqrt(s + epsilon) and starts from s = 1.
    The place of epsilon matters: at 0.1 it changes the step threefold.
    """

    def __init__(
        self,
        weights: Sequence[tf.Variable],
        rate: float,
        decay: float = 0.99,
        epsilon: float = 1e-8,
        as_tf1: bool = False,
    ) -> None:
        self._weights, self._rate, self._decay, self._epsilon = weights, rate, decay, epsilon
        # Adam without momentum or debiasing is this rule, and has a fused kernel.
        self._fused = None if as_tf1 else Adam(weights, rate, 0.0, decay, epsilon, debias=False)
        self.variables: list[tf.Variable] = (
            self._fused.variables
            if self._fused
            else [tf.Variable(tf.ones_like(w)) for w in weights]
        )

    def apply(self, gradients: Sequence[tf.Tensor], rate: tf.Tensor | None = None) -> None:
        if self._fused:
            self._fused.apply(gradients, rate)
            return
        rate = self._rate if rate is None else rate
        for weight, square, gradient in zip(self._weights, self.variables, gradients, strict=True):
            mean = square.assign(self._decay * square + (1 - self._decay) * tf.square(gradient))
            weight.assign_sub(rate * gradient * tf.math.rsqrt(mean + self._epsilon))


class KerasOptimizer:
    """One of `keras.optimizers`, with its default settings."""

    def __init__(self, kind: type, weights: Sequence[tf.Variable], rate: float) -> None:
        self._weights, self._optimizer = list(weights), kind(learning_rate=float(rate))
        self._optimizer.build(self._weights)
        self.variables = [variable.value for variable in self._optimizer.variables]

    def apply(self, gradients: Sequence[tf.Tensor], rate: tf.Tensor | None = None) -> None:
        if rate is not None:
            self._optimizer.learning_rate = rate
        self._optimizer.apply(list(gradients), self._weights)


_FROM_KERAS = ("SGD", "AdamW", "Adamax", "Nadam", "Adagrad", "Adadelta", "Lamb", "Lion")


def choose(name: str | None, **papers: MakeOptimizer) -> MakeOptimizer:
    """The optimiser that --optimizer names.

    Args:
      name: None stands for the first of `papers`, or for Adam if there is none.
      papers: by name, those that the paper gives settings of its own.
    """
    known: dict[str, MakeOptimizer] = {"adam": Adam, "rmsprop": RMSprop}
    for kind in _FROM_KERAS:
        known[kind.lower()] = functools.partial(KerasOptimizer, getattr(keras.optimizers, kind))
    chosen = next(iter(papers), "adam") if name is None else name.lower()
    if chosen not in known:
        raise UsageError(f"--optimizer must be one of {', '.join(known)}, got {name!r}")
    return (known | papers)[chosen]
