"""Small discrete games. Two sets of authors each have a Chain and a Toy; these names differ."""

import numpy as np
from gymnasium.spaces import Discrete

from alphazero.games.base import StateGame


class _TwoActions(StateGame):
    def __init__(self, states: int) -> None:
        self.observation_space, self.action_space = Discrete(states), Discrete(2)

    def start(self) -> int:
        return 0


class SlipperyChain(_TwoActions):
    """The particle planners' Chain. Action 0 goes on, 1 goes back; one move in five slips to 0."""

    def __init__(self) -> None:
        super().__init__(5)

    def move(self, state: int, action: int) -> tuple[int, float, bool]:
        random, following = self.np_random.random, 0
        if random() < 0.8:
            following = int(random() * (state + 1)) if action else min(state + 1, 4)
        return following, 2.0 if following == 0 else 10.0 * (state == following == 4), False


class GambleToy(_TwoActions):
    """The particle planners' Toy. Action 1 is the better only for one who sees where it leads."""

    def __init__(self) -> None:
        super().__init__(4)

    def move(self, state: int, action: int) -> tuple[int, float, bool]:
        if state == 0:
            return 2 + int(self.np_random.random() < 0.5) if action else 1, 0.0, False
        return state, 1.0 if state == 1 else 2.0 if action == (state == 2) else -2.0, True


class NeedleChain(_TwoActions):
    """The exploration papers' Chain: one sequence of `n` actions pays 1, and any slip ends it."""

    def __init__(self, n: int = 15, ordered: bool = False, layout_seed: int = 0) -> None:
        if not 1 <= n <= 10_000:
            raise ValueError(f"a chain has 1 to 10,000 steps, not {n}")
        super().__init__(n + 1)
        flips = np.random.default_rng(layout_seed).integers(2, size=n).tolist()
        self.correct = [1] * n if ordered else flips

    def move(self, state: int, action: int) -> tuple[int, float, bool]:
        if action != self.correct[state]:
            return state, 0.0, True
        has_won = state + 1 == len(self.correct)
        return state + 1, float(has_won), has_won


class SpreadToy(_TwoActions):
    """The exploration papers' Toy. Under random play its first actions differ only in spread."""

    _REWARDS = ((-1.0, 1.0), (4.0, 1.0), (1.0, 0.0))

    def __init__(self) -> None:
        super().__init__(4)

    def move(self, state: int, action: int) -> tuple[int, float, bool]:
        return 3 if state else 1 + action, self._REWARDS[state][action], state > 0
