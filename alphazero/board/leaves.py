"""The network's priors and values for the leaves of a search, remembered while its weights last."""

from collections.abc import Sequence

import numpy as np

from alphazero.policies import ExportedNetwork
from common.inference.layout import Layout, TracedGraph, Weights

_MOST_BYTES = 2**27
_ENTRY_BYTES = 250  # What Python adds to each.


class LeafNetwork(ExportedNetwork):
    """Positions recur: by another order of moves, in the next move's search, and in other games."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        # TensorFlow's last digits depend on the batch, so that remembering would change a result.
        self._remembers = not isinstance(layout.network, TracedGraph)
        self._known: dict[bytes, bytes] = {}
        self._weights: Weights = ()

    def load(self, weights: Weights) -> int:
        if not (self._weights and all(map(np.array_equal, weights, self._weights, strict=True))):
            self._weights = [array.copy() for array in weights]
            self._known.clear()
        return super().load(self._weights)

    def evaluate(self, frames: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The [B, A] logits and the [B] values."""
        keys, known = [frame.tobytes() for frame in frames], self._known
        if new := [key for key in dict.fromkeys(keys) if key not in known]:
            outputs = self.batch(_stacked(new, frames[0].dtype))
            rows = np.concatenate([outputs["policy"], outputs["value"]], axis=1)
            known.update(zip(new, map(np.ndarray.tobytes, rows), strict=True))
        rows = _stacked([known[key] for key in keys], np.float32)
        entry_bytes = len(keys[0]) + rows[0].nbytes + _ENTRY_BYTES
        if not self._remembers or len(known) * entry_bytes > _MOST_BYTES:
            known.clear()
        return rows[:, :-1], rows[:, -1]


def _stacked(rows: list[bytes], dtype: np.typing.DTypeLike) -> np.ndarray:
    return np.frombuffer(bytearray().join(rows), dtype).reshape(len(rows), -1)
