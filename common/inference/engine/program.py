"""Turns `Stages` into the instructions that `common.inference.engine.kernels.run` follows.

All tensors of one sample lie in one row of floats, whose first entry stays 0. A tensor is an array
of places in that row, so moving entries about costs nothing until arithmetic needs them in order.
"""

import math

import numpy as np

from common.inference.engine import kernels
from common.inference.engine.simd import LANES
from common.inference.engine.stages import ACTIVATIONS, WEIGHTED, Stage, Stages


class Program:
    """The first input is given as `history` frames, one after another."""

    def __init__(self, network: Stages, history: int) -> None:
        self.width = LANES
        self.inputs: list[slice] = []
        self.weighted: list[tuple[int, int, int]] = []  # Instruction; sizes of kernel and bias.
        self._instructions: list[np.ndarray] = []
        self._tables: list[np.ndarray] = [np.zeros(0, int)]
        places: list[np.ndarray] = []
        for stage in network.stages:
            places.append(self._add(stage, [places[index] for index in stage.sources]))
            if len(places) == 1:
                frames = places[0].reshape(history, *stage.shape[:-1], -1)
                places[0] = np.concatenate(frames, axis=-1)
        self.outputs = {name: self._span(places[at]) for name, at in network.outputs.items()}
        self.instructions = np.array(self._instructions, kernels.INSTRUCTION)
        self.tables = np.concatenate(self._tables).astype(np.uint32)
        self.width += LANES * (self.width // LANES % 2 == 0)  # Or rows would share cache sets.

    def _add(self, stage: Stage, sources: list[np.ndarray]) -> np.ndarray:
        """Emits what computes `stage`, and returns its places."""
        if stage.kind == "input":
            places = self._allocate(stage.shape)
            self.inputs.append(self._span(places))
            return places
        if stage.order is not None:
            moved = np.concatenate([[0], *(source.ravel() for source in sources)])[stage.order]
            return moved if stage.kind == "arrange" else self._sum(stage, moved)
        if stage.kind == "conv":
            corners, offsets = self._patches(stage, sources[0])
            return self._emit(stage, inputs=len(offsets), table=self._table(corners, offsets))
        span = self._span(sources[0])
        table = self._table([span.start], range(sources[0].size)) if stage.kind == "dense" else 0
        return self._emit(stage, inputs=sources[0].size, source=span.start, table=table)

    def _patches(self, stage: Stage, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first place of each patch, and the others' offsets from it."""
        if any(np.ptp(np.diff(places, axis=axis)) for axis in (0, 1) if places.shape[axis] > 1):
            places = self._in_order(places)
        (height, width), (down, across) = stage.window, stage.strides
        corners = places[::down, ::across, 0][: stage.shape[0], : stage.shape[1]].ravel()
        first = places[:height, :width].ravel()
        return corners - first[0] + first.min(), first - first.min()

    def _span(self, places: np.ndarray) -> slice:
        start = self._in_order(places).item(0)
        return slice(start, start + places.size)

    def _in_order(self, places: np.ndarray) -> np.ndarray:
        if np.all(np.diff(places.ravel()) == 1):
            return places
        return self._sum(Stage("sum", places.shape, constant=1.0), places[None])

    def _sum(self, stage: Stage, terms: np.ndarray) -> np.ndarray:
        """Lists the terms as runs of neighbouring places: (from, to, length) for each."""
        flat = terms.reshape(len(terms), -1)
        breaks = np.diff(flat, prepend=-2) != 1
        starts = np.flatnonzero(breaks)
        runs = np.stack(
            [flat[breaks], starts % flat.shape[1], np.diff(starts, append=flat.size)], axis=1
        )
        runs = runs[runs[:, 0] + runs[:, 2] > 1]  # A zero adds nothing.
        return self._emit(stage, inputs=len(runs), table=self._table(runs.ravel()))

    def _emit(self, stage: Stage, **fields: int) -> np.ndarray:
        places, channels = self._allocate(stage.shape), stage.shape[-1]
        instruction = np.zeros((), kernels.INSTRUCTION)
        for name, value in {
            "kind": kernels.KINDS.index(stage.kind),
            "activation": ACTIVATIONS.index(stage.activation),
            "out": places.item(0),
            "size": places.size,
            "channels": channels,
            "groups": stage.groups,
            "constant": stage.constant,
            **fields,
        }.items():
            instruction[name] = value
        if stage.kind in WEIGHTED:
            rows = 1 if stage.kind == "norm" else fields["inputs"]
            self.weighted.append((len(self._instructions), rows * channels, channels))
        self._instructions.append(instruction)
        return places

    def _allocate(self, shape: tuple[int, ...]) -> np.ndarray:
        start, size = self.width, math.prod(shape)
        self.width += -(-size // LANES) * LANES
        return np.arange(start, start + size).reshape(shape)

    def _table(self, *parts: np.ndarray | list[int] | range) -> int:
        start = sum(map(len, self._tables))
        self._tables += map(np.asarray, parts)
        return start
