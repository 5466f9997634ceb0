"""Runs an exported Keras model on one observation in NumPy, several times faster than TensorFlow.

`common.nets.export` makes the `Layout` and the weights, so an actor need not import TensorFlow.
"""

import dataclasses
import math
from collections.abc import Mapping, Sequence

import numpy as np

Weights = Sequence[np.ndarray]  # A [inputs, outputs] kernel and a bias for each stage, in turn.


@dataclasses.dataclass(frozen=True)
class Stage:
    """A dense layer or an unpadded convolution, with its norm folded in."""

    source: int  # Reads activation `source`: 0 is the observation, i + 1 the output of stage i.
    shape: tuple[int, ...]  # Of the output.
    window: tuple[int, ...] = ()  # Height and width of a convolution's kernel.
    strides: tuple[int, ...] = ()
    relu: bool = False


@dataclasses.dataclass(frozen=True)
class Layout:
    input_shape: tuple[int, ...]
    stages: tuple[Stage, ...]
    outputs: Mapping[str, int]  # The activation behind each of the model's outputs.


class Evaluator:
    """Inference mode with a batch of one, in buffers that the next call overwrites."""

    def __init__(self, layout: Layout) -> None:
        shapes = [layout.input_shape, *(stage.shape for stage in layout.stages)]
        activations = [np.zeros(shape, np.float32) for shape in shapes]
        self._input = activations[0]
        self._outputs = {name: activations[index] for name, index in layout.outputs.items()}
        self._products = [
            _Product(stage, activations[stage.source], output)
            for stage, output in zip(layout.stages, activations[1:], strict=True)
        ]

    def load(self, weights: Weights) -> None:
        for product, kernel, bias in zip(self._products, weights[::2], weights[1::2], strict=True):
            product.load(kernel, bias)

    def __call__(self, observation: np.ndarray) -> Mapping[str, np.ndarray]:
        self._input[...] = observation
        for product in self._products:
            product.run()
        return self._outputs


class _Product:
    """A stage as one matrix product; a convolution has a row for each patch of its input."""

    def __init__(self, stage: Stage, source: np.ndarray, output: np.ndarray) -> None:
        self._windows = None
        self._rows, self._output = source.reshape(-1), output
        if stage.window:
            windows = np.lib.stride_tricks.sliding_window_view(
                source, (*stage.window, source.shape[-1])
            )
            self._windows = windows[:: stage.strides[0], :: stage.strides[1]]
            self._patches = np.empty(self._windows.shape, np.float32)
            self._rows = self._patches.reshape(math.prod(stage.shape[:2]), -1)
            self._output = output.reshape(len(self._rows), -1)
        # Operands of the output's full shape are several times faster than broadcast ones.
        self._bias = np.zeros_like(self._output)
        self._zeros = np.zeros_like(self._output) if stage.relu else None

    def load(self, kernel: np.ndarray, bias: np.ndarray) -> None:
        self._kernel = kernel
        self._bias[...] = bias

    def run(self) -> None:
        if self._windows is not None:
            self._patches[...] = self._windows
        output = np.dot(self._rows, self._kernel, out=self._output)
        output += self._bias
        if self._zeros is not None:
            np.maximum(output, self._zeros, out=output)
