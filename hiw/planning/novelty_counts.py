"""The frontier planner's novelty: width 1 with counts, and width n with depths."""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np

from hiw.planning.tree import Node

FADE = 0.97  # What each layer leaves of the recent counts.
SHARED = 0.5  # What a choice leaves, at most, of its atoms' worth to the rest of the layer.
MOST_VISITS = 2**17


class Counts:
    """How often each atom was true in a chosen node: in the whole episode, and of late.

    An atom is worth 1 / ((1 + count) (1 + recent count)), and a node the sum over its atoms.
    """

    def __init__(self) -> None:
        self._counts = np.zeros((2, 0), np.float32)

    def choose(
        self,
        nodes: list[Node],
        standings: Sequence[Any],
        first: Sequence[Node],
        width: int,
        is_wary: bool,
    ) -> list[Node]:
        """Chooses nodes, and counts their atoms.

        Two places in three go by standing and then novelty, and one by novelty alone.

        Args:
          nodes: the candidates. Of equals, the earlier is chosen.
          standings: one for each of them. The greater is the better.
          first: those that are chosen in any case.
          width: how many to choose, if there are as many.
          is_wary: the best standings have been leading to harm, so they get one place in three.
        """
        atoms = np.concatenate([node.sight.atoms for node in nodes])
        ends = np.cumsum([0] + [len(node.sight.atoms) for node in nodes])
        if (missing := atoms.max(initial=0) + 1 - self._counts.shape[1]) > 0:
            self._counts = np.pad(self._counts, ((0, 0), (0, missing)))
        recent = self._counts[1]
        recent *= FADE
        recent[recent < 1e-3] = 0  # Or they would become denormal numbers, which are slow.
        best_first = sorted(set(standings), reverse=True)
        tiers = np.array([best_first.index(standing) for standing in standings])
        given = np.array([nodes.index(node) for node in first], np.int64)
        chosen = _choose(atoms, ends, self._counts, tiers, given, min(width, len(nodes)), is_wary)
        return [nodes[i] for i in chosen]

    def get_state(self) -> np.ndarray:
        return self._counts.copy()

    def set_state(self, state: np.ndarray) -> None:
        self._counts = np.array(state)


@numba.njit(cache=True)
def _choose(
    atoms: np.ndarray,
    ends: np.ndarray,
    counts: np.ndarray,
    tiers: np.ndarray,
    given: np.ndarray,
    width: int,
    is_wary: bool,
) -> np.ndarray:
    """One at a time, so that each choice makes the nodes that resemble it less novel."""
    worth: np.ndarray = np.empty(counts.shape[1])
    for atom in atoms:
        worth[atom] = _worth(counts, atom)
    chosen, is_left = np.empty(width, np.int64), np.ones(len(tiers), np.bool_)
    for place in range(width):
        if place < len(given):
            best = given[place]
        else:
            turn = (place - len(given)) % 3
            is_open = turn == 1 or (turn == 2 and is_wary)
            tier, best, most = tiers[is_left].min(), -1, -1.0
            for i in range(len(tiers)):
                if is_left[i] and (is_open or tiers[i] == tier):
                    novelty = 0.0
                    for atom in atoms[ends[i] : ends[i + 1]]:
                        novelty += worth[atom]
                    if novelty > most:
                        best, most = i, novelty
        chosen[place], is_left[best] = best, False
        for atom in atoms[ends[best] : ends[best + 1]]:
            counts[0, atom] += 1
            counts[1, atom] += 1
            worth[atom] = min(SHARED * worth[atom], _worth(counts, atom))
    return chosen


@numba.njit(cache=True)
def _worth(counts: np.ndarray, atom: int) -> float:
    return 1 / ((1 + counts[0, atom]) * (1 + counts[1, atom]))


class Visits:
    """The least depth at which each state was chosen. The table starts afresh when it is full."""

    def __init__(self) -> None:
        self._depths: dict[int, int] = {}

    def is_new(self, state: int, depth: int) -> bool:
        return state not in self._depths or depth < self._depths[state]

    def add(self, state: int, depth: int) -> None:
        if len(self._depths) >= MOST_VISITS:
            self.clear()
        if self.is_new(state, depth):
            self._depths[state] = depth

    def clear(self) -> None:
        self._depths.clear()

    def get_state(self) -> np.ndarray:
        return np.array(list(self._depths.items()), np.int64)

    def set_state(self, state: np.ndarray) -> None:
        self._depths = dict(state.tolist())
