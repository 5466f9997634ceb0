"""Reads a functional Keras model into the form that `common.nets.evaluator` runs."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from common.nets.layers import UnitRange
from common.nets.layout import ACTIVATIONS, Layout, Stage, Weights

_ARRANGING = (layers.Concatenate, layers.Flatten, layers.Reshape, layers.UpSampling2D)


class _Found(NamedTuple):
    """A tensor of the model: the stage that holds it, and a factor still to be applied."""

    stage: int
    scale: float = 1.0


@dataclasses.dataclass
class _Folded:
    """The layers whose weights make those of one stage."""

    layer: layers.Layer
    input_scale: float = 1.0
    norm: layers.BatchNormalization | None = None


class Exporter:
    """Takes the layers that `_add` names. The model's first input is the observation."""

    def __init__(self, model: keras.Model) -> None:
        self._stages = [Stage("input", tuple(tensor.shape[1:])) for tensor in model.inputs]
        self._folded: dict[int, _Folded] = {}
        found = self._read(model, [_Found(index) for index in range(len(model.inputs))])
        named = model.output if isinstance(model.output, dict) else {"output": model.output}
        outputs = {name: self._scaled(found[id(tensor)]) for name, tensor in named.items()}
        self.layout = Layout(tuple(self._stages), outputs)

    def _read(self, model: keras.Model, inputs: Sequence[_Found]) -> dict[int, _Found]:
        """Adds the stages of a model, which may use others as layers. Finds its tensors by id."""
        found = dict(zip(map(id, model.inputs), inputs, strict=True))
        for layer in model.layers:
            if isinstance(layer, layers.InputLayer):
                continue
            # Keras has no public way to ask which of a layer's calls belongs to a model.
            call = next(
                node
                for node in layer._inbound_nodes
                if all(id(tensor) in found for tensor in node.input_tensors)
            )
            sources = [found[id(tensor)] for tensor in call.input_tensors]
            if isinstance(layer, keras.Model):
                inner = self._read(layer, sources)
                results = [inner[id(tensor)] for tensor in layer.outputs]
            else:
                results = [self._add(layer, sources)]
            found |= dict(zip(map(id, call.output_tensors), results, strict=True))
        return found

    def weights(self) -> list[tf.Tensor]:
        """The present weights, with the moving statistics folded in. Fit for a `tf.function`."""
        weights = []
        for index, folded in self._folded.items():
            layer, width = folded.layer, self._stages[index].shape[-1]
            if isinstance(layer, layers.GroupNormalization):
                kernel, bias = layer.gamma if layer.scale else tf.ones(width), layer.beta
            else:
                kernel, bias = tf.reshape(layer.kernel, [-1, width]), layer.bias
            bias = tf.zeros(width) if bias is None else bias
            if folded.input_scale != 1:
                kernel *= folded.input_scale
            if (norm := folded.norm) is not None:
                scale = norm.gamma * tf.math.rsqrt(norm.moving_variance + norm.epsilon)
                kernel, bias = kernel * scale, (bias - norm.moving_mean) * scale + norm.beta
            weights += [tf.convert_to_tensor(kernel), tf.convert_to_tensor(bias)]
        return weights

    def arrays(self) -> Weights:
        return [np.asarray(tensor) for tensor in self.weights()]

    def _add(self, layer: layers.Layer, sources: Sequence[_Found]) -> _Found:
        shape, first = tuple(layer.output.shape[1:]), sources[0]
        if isinstance(layer, layers.Rescaling) and layer.offset == 0:
            return _Found(first.stage, first.scale * layer.scale)
        if isinstance(layer, layers.Dense | layers.Conv2D):
            return self._add_linear(layer, shape, first)
        if isinstance(layer, layers.ReLU | layers.Softmax | layers.BatchNormalization):
            return self._fold_into_source(layer, first)
        keeps_scale = isinstance(layer, _ARRANGING) and len(sources) == 1
        indices = (first.stage,) if keeps_scale else tuple(map(self._scaled, sources))
        numbers = self._number(indices)
        if isinstance(layer, _ARRANGING):  # The layer itself shows where it moves each entry.
            batches = [entries[None] for entries in numbers]
            moved = layer.call(batches if isinstance(layer, layers.Concatenate) else batches[0])
            stage = Stage("arrange", shape, indices, order=np.asarray(moved)[0].astype(int))
        elif isinstance(layer, layers.Add):
            stage = Stage("sum", shape, indices, order=np.stack(numbers), constant=1.0)
        elif isinstance(layer, layers.AveragePooling2D) and layer.padding == "valid":
            (down, across), offsets = layer.strides, list(np.ndindex(*layer.pool_size))
            parts = [numbers[0][i::down, j::across][: shape[0], : shape[1]] for i, j in offsets]
            stage = Stage("sum", shape, indices, order=np.stack(parts), constant=1 / len(parts))
        elif isinstance(layer, UnitRange):
            stage = Stage("unit_range", shape, indices, constant=layer.LEAST_RANGE)
        elif isinstance(layer, layers.GroupNormalization) and 1 in (layer.groups, len(shape)):
            self._folded[len(self._stages)] = _Folded(layer)
            stage = Stage("norm", shape, indices, groups=layer.groups, constant=layer.epsilon)
        else:
            raise _unsupported(layer)
        return _Found(self._append(stage), first.scale if keeps_scale else 1.0)

    def _add_linear(self, layer: layers.Layer, shape: tuple[int, ...], found: _Found) -> _Found:
        source, activation = found.stage, layer.activation.__name__
        is_dense = isinstance(layer, layers.Dense)
        if activation not in (ACTIVATIONS if is_dense else ACTIVATIONS[:-1]):
            raise _unsupported(layer)
        if is_dense:
            stage = Stage("dense", shape, (source,), activation)
        else:
            window, strides = layer.kernel_size, layer.strides
            source = self._padded(source, shape, window, strides)
            stage = Stage("conv", shape, (source,), activation, window, strides)
        self._folded[len(self._stages)] = _Folded(layer, found.scale)
        return _Found(self._append(stage))

    def _padded(self, source: int, shape: tuple, window: tuple, strides: tuple) -> int:
        """The source, within the zeros that a convolution needs to give `shape`."""
        sides = zip(shape, window, strides, self._stages[source].shape, strict=False)
        lacking = [max((out - 1) * step + size - side, 0) for out, size, step, side in sides]
        if not any(lacking):
            return source
        margins = [(total // 2, total - total // 2) for total in (*lacking, 0)]
        order = np.pad(self._number([source])[0], margins)
        return self._append(Stage("arrange", order.shape, (source,), order=order))

    def _fold_into_source(self, layer: layers.Layer, found: _Found) -> _Found:
        stage = self._stages[found.stage]
        if stage.kind in ("input", "arrange") or stage.activation != "linear" or found.scale != 1:
            raise _unsupported(layer)
        if isinstance(layer, layers.ReLU | layers.Softmax):
            activation = "relu" if isinstance(layer, layers.ReLU) else "softmax"
            self._stages[found.stage] = dataclasses.replace(stage, activation=activation)
        elif stage.kind in ("dense", "conv") and self._folded[found.stage].norm is None:
            self._folded[found.stage].norm = layer
        else:
            raise _unsupported(layer)
        return found

    def _scaled(self, found: _Found) -> int:
        if found.scale == 1:
            return found.stage
        order = np.stack(self._number([found.stage]))
        shape, sources = order.shape[1:], (found.stage,)
        return self._append(Stage("sum", shape, sources, order=order, constant=found.scale))

    def _number(self, sources: Sequence[int]) -> list[np.ndarray]:
        """The entries of these stages, numbered as `Stage.order` has it."""
        numbers, start = [], 1
        for shape in (self._stages[index].shape for index in sources):
            numbers.append(np.arange(start, start + math.prod(shape)).reshape(shape))
            start += math.prod(shape)
        return numbers

    def _append(self, stage: Stage) -> int:
        self._stages.append(stage)
        return len(self._stages) - 1


def _unsupported(layer: layers.Layer) -> NotImplementedError:
    return NotImplementedError(f"the evaluator cannot run the layer {layer.name}")
