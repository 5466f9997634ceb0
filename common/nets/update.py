"""Whole gradient updates, each one TensorFlow call, made on a thread beside the acting."""

import collections
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent import futures

import numpy as np
import tensorflow as tf

from common.run.metrics import Row, require_finite

Tensors = Mapping[str, tf.Tensor]


class UpdatePipeline:
    """Makes update 0, 1, 2, ... in order, up to `lead` of them before they are asked for.

    Updates made ahead are guesses that the replay will stay as it is. `settle` undoes them, so
    what is taken is exactly what a sequential loop would compute, whatever the lead.

    The thread runs next to no Python: each time that it asks for the interpreter, it has to wait
    for an emulator step to end.
    """

    def __init__(
        self,
        step: Callable[[Tensors], tuple[Tensors, Sequence[tf.Tensor]]],
        draw_batch: Callable[[int], Mapping[str, np.ndarray]],
        batch: Mapping[str, tf.TensorSpec],
        variables: Sequence[tf.Variable],
        lead: int,
    ) -> None:
        """
        Args:
          step: one update; maps a batch to scalar statistics and the weights for the actors.
          draw_batch: the batch of the update with a given number, the same whenever it is asked.
          batch: the arrays of a batch.
          variables: all that `step` changes.
          lead: 0 overlaps only the update that is due.
        """
        self.taken = 0
        self._step, self._draw_batch, self._variables, self._lead = (
            step,
            draw_batch,
            variables,
            lead,
        )
        self._thread = futures.ThreadPoolExecutor(1, "learner")
        self._started: collections.deque[futures.Future] = collections.deque()
        self._settled: Sequence[tf.Tensor] = ()  # The variables after the last update taken.
        self._inputs = list(batch)
        self._call = tf.function(self._flat_step, autograph=False).get_concrete_function(
            *batch.values()
        )
        # On a CPU, ops run in the calling thread: handing them to TensorFlow's own costs time.
        self._executor = "" if tf.config.list_logical_devices("GPU") else "SINGLE_THREADED_EXECUTOR"

    def start(self) -> None:
        """Sets the next update going, if it is not yet, and `lead` more behind it."""
        while len(self._started) <= self._lead:
            batch = self._draw_batch(self.taken + len(self._started))
            tensors = [tf.constant(batch[name]) for name in self._inputs]
            self._started.append(self._thread.submit(self._run, tensors))

    def take(self) -> tuple[Row, list[np.ndarray]]:
        """The next update's statistics, checked and with "time_learn", and its weights."""
        outputs, seconds = self._started.popleft().result()
        self.taken += 1
        values, *weights = map(np.asarray, outputs[: self._result_size])
        self._settled = outputs[self._result_size :]
        statistics = dict(zip(self._statistics, values.tolist(), strict=True))
        require_finite(statistics)
        return statistics | {"time_learn": seconds}, weights

    def settle(self) -> None:
        """Puts the variables back to where the last update taken left them."""
        begun = [update for update in reversed(self._started) if not update.cancel()]
        self._started.clear()
        if begun:
            futures.wait(begun)
            for variable, value in zip(self._variables, self._settled, strict=True):
                variable.assign(value)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _flat_step(self, *tensors: tf.Tensor) -> list[tf.Tensor]:
        statistics, weights = self._step(dict(zip(self._inputs, tensors, strict=True)))
        self._statistics, self._result_size = list(statistics), 1 + len(weights)
        state = [variable.read_value() for variable in self._variables] if self._lead else []
        return [tf.stack(list(statistics.values())), *weights, *state]

    def _run(self, tensors: list[tf.Tensor]) -> tuple[list[tf.Tensor], float]:
        began = time.perf_counter()
        with tf.experimental.function_executor_type(self._executor):
            return self._call(*tensors), time.perf_counter() - began
