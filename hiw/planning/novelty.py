"""Novelty tables: a node is novel if it shows a tuple of atoms that the search has not seen.

Tuples that differ only in their last atom are handled together, as a prefix and a bit mask. So
width 1 costs a few operations on one integer, whatever the number of features.
"""

import bisect
import itertools
from collections.abc import Hashable, Iterable

from hiw.planning.atoms import atoms_in

Width = int | None  # None is width n: the whole feature vector is one tuple.


def _tuples(features: int, width: Width) -> Iterable[tuple[Hashable, int]]:
    if width == 1 and features:
        return (((), features),)
    if width is None or features.bit_count() < width:
        return ((features, 1),)
    # The mask also completes a prefix by one of its own atoms. That shorter tuple is harmless:
    # whenever it is new, so is every full tuple that contains it.
    return zip(itertools.combinations(atoms_in(features), width - 1), itertools.repeat(features))


class SetTable:
    """The tuples seen so far. For IW."""

    def __init__(self, width: Width) -> None:
        self._width = width
        self._seen: dict[Hashable, int] = {}

    def record(self, features: int, depth: int) -> bool:
        """Adds the node's tuples, and says whether one was absent. Depth plays no part."""
        novel = False
        for prefix, mask in _tuples(features, self._width):
            seen = self._seen.get(prefix, 0)
            if mask & ~seen:
                self._seen[prefix] = seen | mask
                novel = True
        return novel


class DepthTable:
    """The least depth D[t] at which each tuple t was seen. For the rollout planners."""

    def __init__(self, width: Width) -> None:
        self._width = width
        # For each prefix: rising depths, and the tuples seen at each of them or higher up.
        self._seen: dict[Hashable, tuple[list[int], list[int]]] = {}

    def record(self, features: int, depth: int) -> bool:
        """Lowers D[t] to `depth` for the node's tuples, and says whether one was lowered."""
        novel = False
        for prefix, mask in _tuples(features, self._width):
            depths, masks = self._seen.get(prefix) or self._seen.setdefault(prefix, ([-1], [0]))
            at = bisect.bisect_right(depths, depth) - 1
            if not mask & ~masks[at]:
                continue
            novel = True
            if depths[at] != depth:
                at += 1
                depths.insert(at, depth)
                masks.insert(at, masks[at - 1])
            while at < len(masks) and mask & ~masks[at]:
                masks[at] |= mask
                at += 1
        return novel

    def recheck(self, features: int, depth: int) -> bool:
        """Whether an old node is still novel: depth <= D[t] for one of its tuples."""
        for prefix, mask in _tuples(features, self._width):
            if prefix not in self._seen:
                return True
            depths, masks = self._seen[prefix]
            if mask & ~masks[bisect.bisect_left(depths, depth) - 1]:
                return True
        return False
