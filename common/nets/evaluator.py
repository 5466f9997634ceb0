"""Runs an exported Keras model on one observation, in a fraction of the time of a TensorFlow call.

`common.nets.export` makes the `Layout` and the weights, so an actor need not import TensorFlow.
"""

import dataclasses
import math
from collections.abc import Mapping, Sequence

import numpy as np

from common.envs.observations import ObservationSpec
from common.nets import kernels

Weights = Sequence[np.ndarray]  # An [inputs, outputs] kernel and a bias for each stage, in turn.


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
    stages: tuple[Stage, ...]
    outputs: Mapping[str, int]  # The activation behind each of the model's outputs.


class Evaluator:
    """Inference mode with a batch of one, in buffers that the next call overwrites."""

    def __init__(self, layout: Layout, spec: ObservationSpec) -> None:
        shapes = [spec.shape, *(stage.shape for stage in layout.stages)]
        buffers = [np.zeros(math.prod(shape), np.float32) for shape in shapes]
        # Where in its buffer each entry of an activation lies. Frames lie one after another.
        places = [np.arange(math.prod(shape)).reshape(shape) for shape in shapes]
        frames = places[0].reshape(spec.history, *spec.frame_shape)
        places[0] = np.concatenate(frames, axis=-1)
        self._input = buffers[0]
        self._outputs = {name: buffers[index] for name, index in layout.outputs.items()}
        self._stages = []
        for stage, output in zip(layout.stages, buffers[1:], strict=True):
            kernel = kernels.convolve if stage.window else kernels.dense
            patches = _patches(stage, places[stage.source])
            self._stages.append((kernel, buffers[stage.source], (stage.relu, output, *patches)))

    def load(self, weights: Weights) -> None:
        self._calls = [
            (function, (source, kernel, bias, *rest))
            for (function, source, rest), kernel, bias in zip(
                self._stages, weights[::2], weights[1::2], strict=True
            )
        ]

    def __call__(self, frames: tuple[np.ndarray, ...]) -> Mapping[str, np.ndarray]:
        """The model's outputs for the observation that these frames make, oldest first."""
        kernels.join_as_floats(frames, self._input)
        for function, arguments in self._calls:
            function(*arguments)
        return self._outputs


def _patches(stage: Stage, places: np.ndarray) -> tuple[np.ndarray, ...]:
    """For a convolution: the first place of each patch, and the others' offsets from it."""
    if not stage.window:
        if np.any(np.diff(places.ravel()) != 1):
            raise NotImplementedError("a dense layer cannot read a stack of images")
        return ()
    (height, width), (down, across) = stage.window, stage.strides
    corners = places[::down, ::across, 0][: stage.shape[0], : stage.shape[1]]
    return corners.ravel().astype(np.uint32), places[:height, :width].ravel().astype(np.uint32)
