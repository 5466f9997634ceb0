"""Runs an exported Keras model on one observation, in a fraction of the time of a TensorFlow call.

`common.nets.export` makes the `Layout` and the weights, so an actor need not import TensorFlow.
"""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from common.envs.observations import ObservationSpec
from common.nets import kernels

Weights = Sequence[np.ndarray]  # An [inputs, outputs] kernel and a bias for each weighted stage.


@dataclasses.dataclass(frozen=True)
class Stage:
    """One tensor of the model. A norm is folded into the stage before it."""

    kind: Literal["input", "dense", "conv", "join"]
    shape: tuple[int, ...]
    sources: tuple[int, ...] = ()  # The stages that it reads.
    window: tuple[int, ...] = ()  # Height and width of a convolution's kernel.
    strides: tuple[int, ...] = ()
    activation: str = "linear"  # One of `kernels.ACTIVATIONS`.


@dataclasses.dataclass(frozen=True)
class Layout:
    stages: tuple[Stage, ...]  # The observation first, then any further inputs.
    outputs: Mapping[str, int]  # The stage behind each output; a lone one is called "output".


class Evaluator:
    """Inference mode with a batch of one, in buffers that the next call overwrites."""

    def __init__(self, layout: Layout, spec: ObservationSpec) -> None:
        buffers = [np.zeros(math.prod(stage.shape), np.float32) for stage in layout.stages]
        # Where in its buffer each entry of a tensor lies. Frames lie one after another.
        places = [np.arange(math.prod(s.shape)).reshape(s.shape) for s in layout.stages]
        places[0] = np.concatenate(places[0].reshape(spec.history, *spec.frame_shape), axis=-1)
        self._inputs = buffers
        self._outputs = {name: buffers[index] for name, index in layout.outputs.items()}
        self._calls: list[tuple[Callable, list]] = []
        self._weighted: list[list] = []  # The argument lists that begin with a kernel and a bias.
        for stage, output in zip(layout.stages, buffers, strict=True):
            sources = tuple(buffers[index] for index in stage.sources)
            if stage.kind == "join":
                self._calls.append((kernels.join, [sources, output]))
            elif stage.kind != "input":
                activation = kernels.ACTIVATIONS.index(stage.activation)
                patches = _patches(stage, places[stage.sources[0]])
                self._weighted.append([None, None, *sources, activation, output, *patches])
                function = kernels.convolve if stage.kind == "conv" else kernels.dense
                self._calls.append((function, self._weighted[-1]))

    def load(self, weights: Weights) -> int:
        """Uses the first of these arrays from now on, uncopied. Returns how many."""
        for index, arguments in enumerate(self._weighted):
            arguments[:2] = weights[2 * index : 2 * index + 2]
        return 2 * len(self._weighted)

    def __call__(
        self, frames: tuple[np.ndarray, ...], *more: ArrayLike
    ) -> Mapping[str, np.ndarray]:
        """The outputs for the observation that `frames` make, oldest first, and further inputs."""
        kernels.join(frames, self._inputs[0])
        for index, value in enumerate(more, start=1):
            self._inputs[index][:] = value
        for function, arguments in self._calls:
            function(*arguments)
        return self._outputs


def _patches(stage: Stage, places: np.ndarray) -> tuple[np.ndarray, ...]:
    """For a convolution: the first place of each patch, and the others' offsets from it."""
    if stage.kind == "dense":
        if np.any(np.diff(places.ravel()) != 1):
            raise NotImplementedError("a dense layer cannot read a stack of images")
        return ()
    (height, width), (down, across) = stage.window, stage.strides
    corners = places[::down, ::across, 0][: stage.shape[0], : stage.shape[1]]
    return corners.ravel().astype(np.uint32), places[:height, :width].ravel().astype(np.uint32)
