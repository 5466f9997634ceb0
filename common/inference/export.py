"""Exports a Keras model for `common.inference.evaluator`, and checks that the two agree."""

import math
from collections.abc import Iterator

import keras
import numpy as np
import tensorflow as tf

from common.errors import UsageError
from common.inference.engine.reader import Mismatch, Reader
from common.inference.evaluator import Evaluator
from common.inference.layout import Layout, Weights
from common.inference.traced import Tracer
from common.nets.stateless import named, replaced_weights

# Of an output's largest entry. Rounding stays far below this, and a wrong layer far above.
_TOLERANCE = 1e-3


class Exporter:
    """Takes any functional model that gives a tensor or a dict of them.

    Its first input is the observation. The engine gets the model if it knows every layer exactly.
    """

    def __init__(self, model: keras.Model) -> None:
        try:
            self._source: Reader | Tracer = Reader(model)
        except Mismatch:
            self._source = Tracer(model)
        shapes = tuple(tuple(tensor.shape[1:]) for tensor in model.inputs)
        self.layout = Layout(shapes, self._source.network)
        self._compare_with_keras(model)

    def weights(self) -> list[tf.Tensor]:
        """The present weights, in the form that the layout takes. Fit for a `tf.function`."""
        return self._source.weights()

    def arrays(self) -> Weights:
        return [np.asarray(tensor) for tensor in self.weights()]

    def _compare_with_keras(self, model: keras.Model) -> None:
        """Uses perturbed weights, since a zero head or a fresh norm would hide a difference."""
        rng, evaluator = np.random.default_rng(0), Evaluator(self.layout)
        inputs = [rng.random((2, *shape), np.float32) for shape in self.layout.input_shapes]
        if any(_scales_pixels(layer) for layer in all_layers(model)):
            inputs[0] *= 255
        perturbed = [_perturb(weight.numpy(), rng) for weight in model.weights]
        with tf.device("CPU"), replaced_weights(model, perturbed):
            expected = model(keras.tree.pack_sequence_as(model.input, inputs), training=False)
            evaluator.load(self.arrays())
        found = evaluator.batch(*(x.reshape(2, -1) for x in inputs))
        for name, output in named(expected).items():
            wanted = np.reshape(output, (2, -1))
            finite = np.isfinite(wanted)
            gap = np.abs(found[name][finite] - wanted[finite]).max(initial=0)
            if not gap <= _TOLERANCE * np.abs(wanted[finite]).max(initial=1):
                raise UsageError(
                    f"the acting network's {name!r} differs from Keras's by {gap:.2g}; a layer "
                    "must give the same result in every call in which `training` is false"
                )


def all_layers(model: keras.Model) -> Iterator[keras.Layer]:
    """Those of the models within it too."""
    for layer in model.layers:
        yield from all_layers(layer) if isinstance(layer, keras.Model) else [layer]


def _scales_pixels(layer: keras.Layer) -> bool:
    return isinstance(layer, keras.layers.Rescaling) and np.array_equal(layer.scale, 1 / 255)


def _perturb(weight: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A vector may be a variance, so it only grows. A kernel keeps the scale of its outputs."""
    if weight.dtype != np.float32:
        return weight
    noise = rng.random(weight.shape, np.float32)
    if weight.ndim < 2:
        return np.asarray(weight + noise / 2)
    return weight + (noise - 0.5) / math.sqrt(math.prod(weight.shape[:-1]))
