"""Reads a functional Keras model into the engine's stages, if it knows every layer exactly."""

import collections
import dataclasses
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from common.inference.engine.stages import ACTIVATIONS, Stage, Stages
from common.nets.layers import UnitRange
from common.nets.stateless import named

_LAST = {"data_format": "channels_last"}
_ARRANGING = (
    layers.Concatenate,
    layers.Cropping1D,
    layers.Flatten,
    layers.Reshape,
    layers.Permute,
    layers.UpSampling2D,
)
# Each layer that the engine knows, with the options that it must have. A subclass is another layer.
_KNOWN: dict[type, dict[str, Any]] = {
    layers.Activation: {},
    layers.Add: {},
    layers.AveragePooling2D: _LAST | {"padding": "valid"},
    layers.BatchNormalization: {"axis": -1, "center": True, "scale": True},
    layers.Concatenate: {},
    layers.Conv2D: _LAST | {"dilation_rate": (1, 1), "groups": 1},
    layers.Cropping1D: {},
    layers.Dense: {},
    layers.Dropout: {},
    layers.Flatten: _LAST,
    layers.GroupNormalization: {"axis": -1},
    layers.Permute: {},
    layers.ReLU: {"max_value": None, "negative_slope": 0, "threshold": 0},
    layers.Rescaling: {"offset": 0},
    layers.Reshape: {},
    layers.Softmax: {"axis": -1},
    layers.UpSampling2D: _LAST | {"interpolation": "nearest"},
    UnitRange: {},
}


class Mismatch(Exception):
    """The model has something that the engine does not compute exactly as Keras does."""


class _Found(NamedTuple):
    """A tensor of the model."""

    stage: int  # The one that holds it.
    scale: float = 1.0  # A factor still to be applied.
    is_shared: bool = False  # The stage has several readers, so nothing may be folded into it.


@dataclasses.dataclass
class _Folded:
    """The layers whose weights make those of one stage."""

    layer: layers.Layer
    input_scale: float = 1.0
    norm: layers.BatchNormalization | None = None


class Reader:
    """Raises `Mismatch` for any model that it cannot turn into `network`."""

    def __init__(self, model: keras.Model) -> None:
        self._stages = [Stage("input", tuple(tensor.shape[1:])) for tensor in model.inputs]
        self._folded: dict[int, _Folded] = {}
        _require(all(tensor.dtype == "float32" for tensor in model.inputs))
        found = self._read(model, [_Found(index) for index in range(len(model.inputs))])
        outputs = {name: self._scaled(found[id(x)]) for name, x in named(model.output).items()}
        self.network = Stages(tuple(self._stages), outputs)

    def _read(self, model: keras.Model, inputs: Sequence[_Found]) -> dict[int, _Found]:
        """Adds the stages of a model, which may use others as layers. Finds its tensors by id."""
        _require(type(model).__name__ == "Functional")
        # Keras has no public way to ask which of a layer's calls belongs to a model.
        nodes = [node for level in model._nodes_by_depth.values() for node in level]
        calls = {id(node.operation): node for node in nodes}
        _require(len(calls) == len(nodes))  # Each layer is called once.
        readers = collections.Counter(id(x) for node in nodes for x in node.input_tensors)
        readers.update(map(id, model.outputs))
        found: dict[int, _Found] = {}

        def keep(tensors: Sequence[keras.KerasTensor], results: Sequence[_Found]) -> None:
            for key, result in zip(map(id, tensors), results, strict=True):
                found[key] = result._replace(is_shared=result.is_shared or readers[key] > 1)

        keep(model.inputs, inputs)
        for layer in model.operations:  # Their order is that of the weights in checkpoints.
            if (call := calls[id(layer)]).is_input:
                continue
            _require(len(call.arguments.args) == 1)
            _require(all(x is None or x is False for x in call.arguments.kwargs.values()))
            sources = [found[id(tensor)] for tensor in call.input_tensors]
            if isinstance(layer, keras.Model):
                inner = self._read(layer, sources)
                keep(call.output_tensors, [inner[id(tensor)] for tensor in layer.outputs])
            else:
                _require(_is_known(layer))
                shape = tuple(call.output_tensors[0].shape[1:])
                keep(call.output_tensors, [self._add(layer, shape, sources)])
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

    def _add(self, layer: layers.Layer, shape: tuple, sources: Sequence[_Found]) -> _Found:
        first = sources[0]
        if isinstance(layer, layers.Dropout):
            return first
        if isinstance(layer, layers.Rescaling):
            _require(isinstance(layer.scale, int | float))
            return first._replace(scale=first.scale * layer.scale)
        if isinstance(layer, layers.Dense | layers.Conv2D):
            return self._add_linear(layer, shape, first)
        if isinstance(
            layer, layers.Activation | layers.ReLU | layers.Softmax | layers.BatchNormalization
        ):
            return self._fold_into_source(layer, first)
        keeps_scale = isinstance(layer, _ARRANGING) and len(sources) == 1
        indices = (first.stage,) if keeps_scale else tuple(map(self._scaled, sources))
        numbers = self._number(indices)
        if isinstance(layer, _ARRANGING):  # The layer itself shows where it moves each entry.
            batches = [entries[None] for entries in numbers]
            moved = layer.call(batches if isinstance(layer, layers.Concatenate) else batches[0])
            _require(moved.shape == (1, *shape))
            stage = Stage("arrange", shape, indices, order=np.asarray(moved)[0].astype(int))
        elif isinstance(layer, layers.Add):
            _require(all(entries.shape == shape for entries in numbers))
            stage = Stage("sum", shape, indices, order=np.stack(numbers), constant=1.0)
        elif isinstance(layer, layers.AveragePooling2D):
            (down, across), offsets = layer.strides, list(np.ndindex(*layer.pool_size))
            parts = [numbers[0][i::down, j::across][: shape[0], : shape[1]] for i, j in offsets]
            stage = Stage("sum", shape, indices, order=np.stack(parts), constant=1 / len(parts))
        elif isinstance(layer, UnitRange):
            stage = Stage("unit_range", shape, indices, constant=layer.LEAST_RANGE)
        else:
            _require(1 in (layer.groups, len(shape)))
            self._folded[len(self._stages)] = _Folded(layer)
            stage = Stage("norm", shape, indices, groups=layer.groups, constant=layer.epsilon)
        return _Found(self._append(stage), first.scale if keeps_scale else 1.0)

    def _add_linear(self, layer: layers.Layer, shape: tuple[int, ...], found: _Found) -> _Found:
        source, activation = found.stage, _activation(layer, shape)
        if isinstance(layer, layers.Dense):
            _require(len(shape) == 1)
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
        _require(stage.kind not in ("input", "arrange") and stage.activation == "linear")
        _require(found.scale == 1 and not found.is_shared)
        if isinstance(layer, layers.BatchNormalization):
            _require(stage.kind in ("dense", "conv") and self._folded[found.stage].norm is None)
            self._folded[found.stage].norm = layer
        else:
            activation = _activation(layer, stage.shape)
            self._stages[found.stage] = dataclasses.replace(stage, activation=activation)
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


def _is_known(layer: Any) -> bool:
    """A class of ours may name, as its `ACTS_AS`, the known layer whose result it gives."""
    options = _KNOWN.get(vars(type(layer)).get("ACTS_AS", type(layer)))
    return (
        options is not None
        and layer.dtype_policy.name == "float32"
        and all(np.array_equal(getattr(layer, name), value) for name, value in options.items())
    )


def _activation(layer: layers.Layer, shape: tuple[int, ...]) -> str:
    if isinstance(layer, layers.ReLU | layers.Softmax):
        name = "relu" if isinstance(layer, layers.ReLU) else "softmax"
    else:
        name = next((n for n in ACTIVATIONS if keras.activations.get(n) is layer.activation), "")
    _require(name != "" and (name != "softmax" or len(shape) == 1))
    return name


def _require(condition: bool) -> None:
    if not condition:
        raise Mismatch
