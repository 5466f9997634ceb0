"""A TensorFlow function, traced once and called with as little overhead as there can be."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context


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
        in_caller = alone and on_cpu and (jit or not _has_control_flow(self._traced.graph))
        config = context.context().config
        # When it expects memory to be short, this pass rewrites sums in a form that the
        # single-threaded executor refuses, and that rounds differently.
        rewrites = config.graph_options.rewrite_options
        rewrites.memory_optimization = rewrites.NO_MEM_OPT
        executor = "SINGLE_THREADED_EXECUTOR" if in_caller else ""
        self._options = context.FunctionCallOptions(executor, config)

    def __call__(self, *arrays: Any) -> list[np.ndarray]:
        pairs = zip(arrays, self._types, strict=True)
        tensors = [tf.constant(np.asarray(array, dtype)) for array, dtype in pairs]
        return list(map(np.asarray, self.run(tensors)))

    def run(self, tensors: Sequence[tf.Tensor]) -> Sequence[tf.Tensor]:
        with _called_with(self._options):
            return self._graph.call_flat(*tensors, *self._captured)


def _has_control_flow(graph: tf.Graph) -> bool:
    """The single-threaded executor cannot run loops and branches, as a recurrent layer has."""
    functions = graph.as_graph_def().library.function
    kinds = [op.type for op in graph.get_operations()]
    kinds += [node.op for function in functions for node in function.node_def]
    return any(kind.endswith(("While", "If", "Case")) for kind in kinds)


@contextlib.contextmanager
def _called_with(options: context.FunctionCallOptions) -> Iterator[None]:
    """TensorFlow's public settings do not reach the memory pass. These hold for one thread."""
    current = context.context()
    before, current.function_call_options = current.function_call_options, options
    try:
        yield
    finally:
        current.function_call_options = before


def suits_xla(model: Any) -> bool:
    """XLA fuses a small network's many ops. In a large one, oneDNN's faster products count more."""
    return model.count_params() <= 50_000


def rows(*shape: int, dtype: str = "float32") -> tf.TensorSpec:
    """An input with any number of rows."""
    return tf.TensorSpec((None, *shape), dtype)
