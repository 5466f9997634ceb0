"""Runs an exported Keras model on a few samples, in the learner's process or in a worker's."""

import functools
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from common.inference.engine.runner import Engine
from common.inference.layout import Layout, TracedGraph, Weights
from common.nets.backend import start_tensorflow

Outputs = Mapping[str, np.ndarray]


class Evaluator:
    """Inference mode. Outputs are flat, and the next call may overwrite them.

    An observation comes as `history` frames, oldest first, and not joined on its last axis.
    TensorFlow is imported only for a model that the engine cannot run.
    """

    def __init__(self, layout: Layout, history: int = 1) -> None:
        if isinstance(layout.network, TracedGraph):
            _start_tensorflow_once()
            from common.inference.traced import GraphRunner

            self._runner: Engine | GraphRunner = GraphRunner(layout.network, layout.input_shapes)
        else:
            self._runner = Engine(layout.network, history)

    def load(self, weights: Weights) -> int:
        """Uses the first of these arrays from now on, uncopied. Returns how many."""
        return self._runner.load(weights)

    def __call__(self, frames: tuple[np.ndarray, ...], *more: ArrayLike) -> Outputs:
        """The outputs for one observation and any further inputs."""
        return self._runner.one(frames, more)

    def batch(self, *inputs: np.ndarray) -> Outputs:
        """[B, size] outputs for [B, size] inputs. It takes a `history` of 1."""
        return self._runner.batch(inputs)


@functools.cache
def _start_tensorflow_once() -> None:
    """A worker has one core. In the learner's process, TensorFlow keeps its threads."""
    start_tensorflow(threads=1, quiet=True)
