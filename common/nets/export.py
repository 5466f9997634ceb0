"""Reads a functional Keras model into the form that `common.nets.evaluator` runs."""

import dataclasses

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from common.nets.evaluator import Layout, Stage, Weights
from common.nets.kernels import ACTIVATIONS
from common.nets.simd import LANES


@dataclasses.dataclass
class _Folded:
    """The layers whose weights make those of one stage."""

    linear: layers.Layer
    input_scale: float
    norm: layers.BatchNormalization | None = None


class Exporter:
    """Takes the layers Dense, Conv2D (unpadded), BatchNormalization, ReLU, Flatten, Rescaling and
    Concatenate. The model's first input is the observation."""

    def __init__(self, model: keras.Model) -> None:
        self._stages = [Stage("input", tuple(tensor.shape[1:])) for tensor in model.inputs]
        self._folded: dict[int, _Folded] = {}
        # For each tensor: the stage that holds it, and a factor still to be applied.
        found = {id(tensor): (index, 1.0) for index, tensor in enumerate(model.inputs)}
        for layer in model.layers:
            if isinstance(layer, layers.Concatenate):
                sources = [found[id(tensor)] for tensor in layer.input]
                found[id(layer.output)] = self._join(layer, sources)
            elif not isinstance(layer, layers.InputLayer):
                found[id(layer.output)] = self._add(layer, *found[id(layer.input)])
        outputs = model.output if isinstance(model.output, dict) else {"output": model.output}
        self.layout = Layout(tuple(self._stages), {k: found[id(x)][0] for k, x in outputs.items()})

    def weights(self) -> list[tf.Tensor]:
        """The present weights, with the moving statistics folded in. Fit for a `tf.function`."""
        weights = []
        for folded in self._folded.values():
            bias = tf.convert_to_tensor(folded.linear.bias)
            kernel = tf.reshape(folded.linear.kernel, [-1, bias.shape[0]])
            if folded.input_scale != 1:
                kernel *= folded.input_scale
            if (norm := folded.norm) is not None:
                scale = norm.gamma * tf.math.rsqrt(norm.moving_variance + norm.epsilon)
                kernel, bias = kernel * scale, (bias - norm.moving_mean) * scale + norm.beta
            weights += [kernel, bias]
        return weights

    def arrays(self) -> Weights:
        return [np.asarray(tensor) for tensor in self.weights()]

    def _join(self, layer: layers.Layer, sources: list[tuple[int, float]]) -> tuple[int, float]:
        indices, scales = zip(*sources, strict=True)
        if len(layer.output.shape) != 2 or set(scales) != {1.0}:
            raise _unsupported(layer)
        self._stages.append(Stage("join", tuple(layer.output.shape[1:]), indices))
        return len(self._stages) - 1, 1.0

    def _add(self, layer: layers.Layer, source: int, scale: float) -> tuple[int, float]:
        if isinstance(layer, layers.Flatten):
            return source, scale
        if isinstance(layer, layers.Rescaling) and layer.offset == 0:
            return source, scale * layer.scale
        if isinstance(layer, layers.Dense | layers.Conv2D):
            self._folded[len(self._stages)] = _Folded(layer, scale)
            self._stages.append(_linear_stage(layer, source))
            return len(self._stages) - 1, 1.0
        stage = self._stages[source]
        if source in self._folded and stage.activation == "linear" and scale == 1:
            if isinstance(layer, layers.BatchNormalization) and not self._folded[source].norm:
                self._folded[source].norm = layer
                return source, scale
            if isinstance(layer, layers.ReLU):
                self._stages[source] = dataclasses.replace(stage, activation="relu")
                return source, scale
        raise _unsupported(layer)


def _linear_stage(layer: layers.Layer, source: int) -> Stage:
    shape, activation = tuple(layer.output.shape[1:]), layer.activation.__name__
    if isinstance(layer, layers.Dense) and activation in ACTIVATIONS:
        return Stage("dense", shape, (source,), activation=activation)
    if activation in ("linear", "relu") and layer.padding == "valid" and layer.filters % LANES == 0:
        return Stage("conv", shape, (source,), layer.kernel_size, layer.strides, activation)
    raise _unsupported(layer)


def _unsupported(layer: layers.Layer) -> NotImplementedError:
    return NotImplementedError(f"the evaluator cannot run the layer {layer.name}")
