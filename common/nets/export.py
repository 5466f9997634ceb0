"""Reads a functional Keras model into the form that `common.nets.evaluator` runs."""

import dataclasses

import keras
import tensorflow as tf
from keras import layers

from common.nets.evaluator import Layout, Stage
from common.nets.simd import LANES


@dataclasses.dataclass
class _Group:
    """The layers that fold into one stage."""

    stage: Stage
    linear: layers.Layer
    input_scale: float
    norm: layers.BatchNormalization | None = None


class Exporter:
    """Takes Dense, unpadded Conv2D, BatchNormalization, ReLU, Flatten and Rescaling layers."""

    def __init__(self, model: keras.Model) -> None:
        self._groups: list[_Group] = []
        # For each tensor: the activation that holds it, and a factor still to be applied.
        found = {id(model.inputs[0]): (0, 1.0)}
        for layer in model.layers[1:]:
            found[id(layer.output)] = self._add(layer, *found[id(layer.input)])
        self.layout = Layout(
            stages=tuple(group.stage for group in self._groups),
            outputs={name: found[id(tensor)][0] for name, tensor in model.output.items()},
        )

    def weights(self) -> list[tf.Tensor]:
        """The present weights, with the moving statistics folded in. Fit for a `tf.function`."""
        folded = []
        for group in self._groups:
            scale, bias = 1.0, tf.convert_to_tensor(group.linear.bias)
            if (norm := group.norm) is not None:
                scale = norm.gamma * tf.math.rsqrt(norm.moving_variance + norm.epsilon)
                bias = (bias - norm.moving_mean) * scale + norm.beta
            kernel = tf.reshape(group.linear.kernel, [-1, group.stage.shape[-1]])
            folded += [kernel * (scale * group.input_scale), bias]
        return folded

    def _add(self, layer: layers.Layer, source: int, scale: float) -> tuple[int, float]:
        if isinstance(layer, layers.Flatten):
            return source, scale
        if isinstance(layer, layers.Rescaling) and layer.offset == 0:
            return source, scale * layer.scale
        is_conv = (
            isinstance(layer, layers.Conv2D)
            and layer.padding == "valid"
            and layer.filters % LANES == 0
        )
        is_linear = getattr(layer, "activation", None) is keras.activations.linear
        if is_linear and (is_conv or isinstance(layer, layers.Dense)):
            geometry = (layer.kernel_size, layer.strides) if is_conv else ((), ())
            stage = Stage(source, tuple(layer.output.shape[1:]), *geometry)
            self._groups.append(_Group(stage, layer, scale))
            return len(self._groups), 1.0
        if source and not (group := self._groups[source - 1]).stage.relu:
            if isinstance(layer, layers.BatchNormalization) and group.norm is None:
                group.norm = layer
                return source, scale
            if isinstance(layer, layers.ReLU):
                group.stage = dataclasses.replace(group.stage, relu=True)
                return source, scale
        raise NotImplementedError(f"the evaluator cannot run the layer {layer.name}")
