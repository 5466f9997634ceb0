"""Draws slots in proportion to their weights, in logarithmic time."""

import numpy as np

from common.machine.compiled import compiled


class SumTree:
    def __init__(self, slots: int) -> None:
        leaves = 1 << (slots - 1).bit_length()
        self._sums = np.zeros(2 * leaves)  # Node i holds the sum of nodes 2i and 2i + 1.
        self.weights = self._sums[leaves:]

    def set(self, slots: np.ndarray, weights: np.ndarray) -> None:
        _set(self._sums, slots, weights)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Independent draws. A slot of weight 0 is never drawn."""
        return _find(self._sums, rng.random(count))


@compiled
def _set(sums: np.ndarray, slots: np.ndarray, weights: np.ndarray) -> None:
    for at, slot in enumerate(slots):
        node = len(sums) // 2 + slot
        sums[node] = weights[at]
        while node > 1:  # Summed anew, so that no rounding error gathers.
            node //= 2
            sums[node] = sums[2 * node] + sums[2 * node + 1]


@compiled
def _find(sums: np.ndarray, shares: np.ndarray) -> np.ndarray:
    slots, leaves = np.empty(len(shares), np.intp), len(sums) // 2
    for at, share in enumerate(shares):
        node, rest = 1, share * sums[1]
        while node < leaves:
            node *= 2
            if rest >= sums[node] and sums[node + 1] > 0:
                rest -= sums[node]
                node += 1
        slots[at] = node - leaves
    return slots
