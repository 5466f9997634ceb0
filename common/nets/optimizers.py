"""Adam, with epsilon outside the square root as its paper has it."""

from collections.abc import Sequence

import tensorflow as tf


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
        """A `rate` takes the place of the constant one."""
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
