"""A whole gradient update as one TensorFlow call, and the variables that it changes."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import tensorflow as tf

from common.errors import RunError
from common.nets.graph import Graph
from common.run.metrics import Row, require_finite

# Maps the tensors of a batch to scalar statistics, and to further results such as weights.
Step = Callable[..., tuple[Mapping[str, tf.Tensor], Sequence[tf.Tensor]]]


class CompiledUpdate:
    """Compiles `step`, which changes `variables`, for batches in the form of `example`."""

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

        inputs = list(map(tf.TensorSpec.from_tensor, self.pack(example)))
        self.run = Graph(flat_step, inputs, jit).run
        # Most of the compiling happens in the first call: make it now, and undo it.
        before = [variable.numpy() for variable in variables]
        try:
            self.run(self.pack(example))
        except tf.errors.InvalidArgumentError, tf.errors.UnimplementedError:
            if not jit:
                raise
            self.run = Graph(flat_step, inputs, False).run  # XLA lacks one of a user's operations.
            self.run(self.pack(example))
        assign_variables(variables, before)

    def __call__(self, *batch: np.ndarray) -> tuple[Row, list[np.ndarray]]:
        return self.unpack(self.run(self.pack(batch)))

    @staticmethod
    def pack(batch: Sequence[np.ndarray]) -> list[tf.Tensor]:
        return [tf.constant(array) for array in batch]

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
