"""A TensorFlow function, traced once and called with as little overhead as there can be."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf


class Graph:
    """`function` maps tensors like `inputs` to a list of tensors. `jit` turns XLA on."""

    def __init__(
        self, function: Callable, inputs: Sequence[tf.TensorSpec], jit: bool = False
    ) -> None:
        self._types = [spec.dtype.as_numpy_dtype for spec in inputs]
        compiled = tf.function(function, jit_compile=jit, autograph=False)
        self._traced = compiled.get_concrete_function(*inputs)
        # Calling the graph itself skips argument checks that cost a small update's whole time.
        self._graph, self._captured = self._traced.inference_fn, self._traced.captured_inputs
        # With one thread, ops run in the caller's: handing them to TensorFlow's own costs time.
        alone = tf.config.threading.get_inter_op_parallelism_threads() == 1
        on_cpu = not tf.config.list_logical_devices("GPU")
        self._executor = "SINGLE_THREADED_EXECUTOR" if alone and on_cpu else ""

    def __call__(self, *arrays: Any) -> list[np.ndarray]:
        pairs = zip(arrays, self._types, strict=True)
        tensors = [tf.constant(np.asarray(array, dtype)) for array, dtype in pairs]
        return list(map(np.asarray, self.run(tensors)))

    def run(self, tensors: Sequence[tf.Tensor]) -> Sequence[tf.Tensor]:
        with tf.experimental.function_executor_type(self._executor):
            return self._graph.call_flat(*tensors, *self._captured)


def suits_xla(model: Any) -> bool:
    """XLA fuses a small network's many ops. In a large one, oneDNN's faster products count more."""
    return model.count_params() <= 50_000


def rows(*shape: int, dtype: str = "float32") -> tf.TensorSpec:
    """An input with any number of rows."""
    return tf.TensorSpec((None, *shape), dtype)
