"""A whole gradient update as one TensorFlow call, and the variables that it changes."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import tensorflow as tf

from common.errors import RunError
from common.run.metrics import Row, require_finite

# Maps the tensors of a batch to scalar statistics, and to further results such as weights.
Step = Callable[..., tuple[Mapping[str, tf.Tensor], Sequence[tf.Tensor]]]


class CompiledUpdate:
    """Compiles `step`, which changes `variables`, for batches in the form of `example`.

    XLA (`jit`) fuses a small network's many ops; large ones are faster on oneDNN without it.
    """

    def __init__(
        self,
        step: Step,
        example: Sequence[np.ndarray],
        variables: Sequence[tf.Variable],
        jit: bool = False,
    ) -> None:
        def flat_step(*tensors: tf.Tensor) -> list[tf.Tensor]:
            statistics, results = step(*tensors)
            self._names = list(statistics)
            return [tf.stack(list(statistics.values())), *results]

        function = tf.function(flat_step, jit_compile=jit, autograph=False)
        self._traced = function.get_concrete_function(
            *map(tf.TensorSpec.from_tensor, self.pack(example))
        )
        # Calling the graph itself skips argument checks that cost a small update's whole time.
        self._graph, self._captured = self._traced.inference_fn, self._traced.captured_inputs
        # With one thread, ops run in the caller's: handing them to TensorFlow's own costs time.
        alone = tf.config.threading.get_inter_op_parallelism_threads() == 1
        on_cpu = not tf.config.list_logical_devices("GPU")
        self._executor = "SINGLE_THREADED_EXECUTOR" if alone and on_cpu else ""
        # Most of the compiling happens in the first call: make it now, and undo it.
        before = [variable.numpy() for variable in variables]
        self.run(self.pack(example))
        assign_variables(variables, before)

    def __call__(self, *batch: np.ndarray) -> tuple[Row, list[np.ndarray]]:
        return self.unpack(self.run(self.pack(batch)))

    @staticmethod
    def pack(batch: Sequence[np.ndarray]) -> list[tf.Tensor]:
        return [tf.constant(array) for array in batch]

    def run(self, tensors: Sequence[tf.Tensor]) -> Sequence[tf.Tensor]:
        with tf.experimental.function_executor_type(self._executor):
            return self._graph.call_flat(*tensors, *self._captured)

    def unpack(self, outputs: Sequence[tf.Tensor]) -> tuple[Row, list[np.ndarray]]:
        """The statistics, which must be finite, and the further results."""
        values, *results = map(np.asarray, outputs)
        statistics = dict(zip(self._names, values.tolist(), strict=True))
        require_finite(statistics)
        return statistics, results


def read_variables(variables: Sequence[tf.Variable]) -> list[np.ndarray]:
    """Their values, for a checkpoint. Refuses to put a diverged network into one."""
    values = [variable.numpy() for variable in variables]
    for variable, value in zip(variables, values, strict=True):
        if not np.isfinite(value).all():
            raise RunError(f"the variable {variable.name} is NaN or infinite")
    return values


def assign_variables(variables: Sequence[tf.Variable], values: Sequence[np.ndarray]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)
