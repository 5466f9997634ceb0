"""Gradient updates made on a thread beside the acting, with the result of a sequential loop."""

import collections
import time
from collections.abc import Callable, Sequence
from concurrent import futures

import numpy as np
import tensorflow as tf

from common.nets.update import CompiledUpdate, Step, assign_variables
from common.run.metrics import Row


class UpdatePipeline:
    """Makes update 0, 1, 2, ... in order, up to `lead` of them before they are asked for.

    Updates made ahead are guesses that the replay will stay as it is. `settle` undoes them.

    The thread runs next to no Python: each time that it asks for the interpreter, it has to wait
    for an emulator step to end.

    Args:
      step: one update, whose results are the weights for the actors.
      draw_batch: the batch of the update with a given number, the same whenever it is asked for.
      example: arrays in the form of a batch.
      variables: all that `step` changes.
      lead: 0 overlaps only the update that is due.
    """

    def __init__(
        self,
        step: Step,
        draw_batch: Callable[[int], Sequence[np.ndarray]],
        example: Sequence[np.ndarray],
        variables: Sequence[tf.Variable],
        lead: int,
    ) -> None:
        self.taken = 0
        self._draw_batch, self._lead = draw_batch, lead
        self._undoable = variables if lead else []
        self._settled: Sequence[np.ndarray] = ()  # Their values after the last update taken.
        self._thread = futures.ThreadPoolExecutor(1, "learner")
        self._started: collections.deque[futures.Future] = collections.deque()

        def undoable_step(*batch: tf.Tensor) -> tuple:
            statistics, weights = step(*batch)
            return statistics, [*(variable.read_value() for variable in self._undoable), *weights]

        self._update = CompiledUpdate(undoable_step, example, variables)

    def start(self) -> None:
        """Sets the next update going, if it is not yet, and `lead` more behind it."""
        while len(self._started) <= self._lead:
            tensors = self._update.pack(self._draw_batch(self.taken + len(self._started)))
            self._started.append(self._thread.submit(self._run, tensors))

    def take(self) -> tuple[Row, list[np.ndarray]]:
        """The next update's statistics, with "time_learn", and its weights."""
        outputs, seconds = self._started.popleft().result()
        statistics, results = self._update.unpack(outputs)
        self.taken += 1
        self._settled = results[: len(self._undoable)]
        return statistics | {"time_learn": seconds}, results[len(self._undoable) :]

    def settle(self) -> None:
        """Puts the variables back to where the last update taken left them."""
        begun = [update for update in reversed(self._started) if not update.cancel()]
        self._started.clear()
        if begun:
            futures.wait(begun)
            assign_variables(self._undoable, self._settled)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _run(self, tensors: list[tf.Tensor]) -> tuple[Sequence[tf.Tensor], float]:
        began = time.perf_counter()
        return self._update.run(tensors), time.perf_counter() - began
