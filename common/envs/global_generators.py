"""Gives each game a state of its own for `random` and `np.random`, which many games draw from.

An episode then follows from its seed, however it is interleaved with evaluations or planning.
"""

import contextlib
import random
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np


class GlobalGenerators:
    """The state is swapped only when another game takes its turn."""

    _holder: ClassVar[GlobalGenerators]

    def __init__(self) -> None:
        self._state: tuple[Any, Any] | None = None

    def seed(self, seed: Sequence[int]) -> None:
        self._state = None
        self.take_turn()
        random.seed(str(list(seed)))
        np.random.seed(random.getrandbits(32))

    def take_turn(self) -> None:
        if (holder := GlobalGenerators._holder) is not self:
            holder._state = random.getstate(), np.random.get_state()
            GlobalGenerators._holder = self
            if self._state is not None:
                random.setstate(self._state[0])
                np.random.set_state(self._state[1])


GlobalGenerators._holder = _CALLERS = GlobalGenerators()


def give_back() -> None:
    """Puts the generators as the caller's own program had them before any game took a turn."""
    _CALLERS.take_turn()


@contextlib.contextmanager
def given_back() -> Iterator[None]:
    try:
        yield
    finally:
        give_back()
