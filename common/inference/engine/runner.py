"""Runs a model's stages on a few samples, in a fraction of the time of a TensorFlow call."""

import math
from collections.abc import Mapping, Sequence
from concurrent import futures

import numpy as np
from numpy.typing import ArrayLike

from common.inference.engine import kernels
from common.inference.engine.program import Program
from common.inference.engine.simd import LANES
from common.inference.engine.stages import Stages
from common.machine.cpus import learner_threads

_CACHED_FLOATS = 100_000  # As many samples go through together as stay in a core's cache.
_THREADS = learner_threads(actors=0)  # They share a batch that is larger than that.
_HELPERS = futures.ThreadPoolExecutor(_THREADS, "evaluator")

Outputs = Mapping[str, np.ndarray]


class Engine:
    """What `common.inference.evaluator.Evaluator` uses where it can."""

    def __init__(self, network: Stages, history: int) -> None:
        self._program = program = Program(network, history)
        self._addresses = np.zeros((len(program.instructions), 2), np.intp)
        self._weights: Sequence[np.ndarray] = ()
        self._spaces = [_Workspace(program, self._addresses) for _ in range(_THREADS)]
        self._own = own = self._spaces[0]
        self._inputs = [own.rows[0, span] for span in program.inputs]
        self._outputs = {name: own.rows[0, span] for name, span in program.outputs.items()}

    def load(self, weights: Sequence[np.ndarray]) -> int:
        used = weights[: 2 * len(self._program.weighted)]
        pairs = zip(self._program.weighted, used[::2], used[1::2], strict=True)
        for (index, kernel_size, bias_size), kernel, bias in pairs:
            if (kernel.size, bias.size) != (kernel_size, bias_size):
                raise ValueError("the weights are of another network")
            kernels.point_at(kernel, bias, self._addresses, index)
        self._weights = used  # Keeps the addresses good.
        return len(used)

    def one(self, frames: tuple[np.ndarray, ...], more: Sequence[ArrayLike]) -> Outputs:
        kernels.join(frames, self._inputs[0])
        for index, value in enumerate(more, start=1):
            self._inputs[index][:] = value
        kernels.run(*self._own.arguments, 1)
        return self._outputs

    def batch(self, inputs: Sequence[np.ndarray]) -> Outputs:
        """The number of cores changes no digit of the outputs."""
        count, capacity = len(inputs[0]), len(self._own.rows)
        if count <= capacity:
            return self._own.run(inputs)
        spans = self._program.outputs.items()
        whole = {k: np.empty((count, s.stop - s.start), np.float32) for k, s in spans}
        size = math.ceil(count / (2 * math.ceil(count / (2 * capacity))))  # Two cores end together.
        starts = iter(range(0, count, size))  # Each thread takes the next part that is left.

        def fill(space: _Workspace) -> None:
            for start in starts:
                part = slice(start, start + size)
                for name, output in space.run([array[part] for array in inputs]).items():
                    whole[name][part] = output

        helping = [_HELPERS.submit(fill, space) for space in self._spaces[1:]]
        fill(self._own)
        for helper in helping:
            if not helper.cancel():
                helper.result()
        return whole


class _Workspace:
    """The memory in which one thread runs a program."""

    def __init__(self, program: Program, addresses: np.ndarray) -> None:
        self._program = program
        capacity = max(_CACHED_FLOATS // program.width, 1)
        memory = np.zeros(capacity * program.width + LANES, np.float32)
        aligned = memory[-memory.ctypes.data % (4 * LANES) // 4 :][: len(memory) - LANES]
        self.rows = aligned.reshape(capacity, -1)
        self.arguments = program.instructions, program.tables, addresses, self.rows
        self._views: dict[int, tuple[list[np.ndarray], Outputs]] = {}

    def run(self, inputs: Sequence[np.ndarray]) -> Outputs:
        count = len(inputs[0])
        targets, outputs = self._views.get(count) or self._make_views(count)
        for index, array in enumerate(inputs):
            targets[index][...] = array
        kernels.run(*self.arguments, count)
        return outputs

    def _make_views(self, count: int) -> tuple[list[np.ndarray], Outputs]:
        program, rows = self._program, self.rows[:count]
        outputs = {name: rows[:, span] for name, span in program.outputs.items()}
        self._views[count] = [rows[:, span] for span in program.inputs], outputs
        return self._views[count]
