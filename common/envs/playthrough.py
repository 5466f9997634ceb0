"""A game in play, episode after episode, that can be saved in the middle of one."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from common.envs.game import Game, Outcome, read_mask, read_player
from common.errors import GameError
from common.randomness import draw_seed
from common.run import console

# A game's own number must not pass for one of ours.
_OUR_KEYS = ("step", "seconds", "env_steps", "simulator_calls", "episode", "eval_")


class Playthrough:
    """Keeps the observation and the score. Its state is the episode's seed and actions."""

    def __init__(
        self, game: Game, rng: np.random.Generator, ends_at_lost_life: bool = False
    ) -> None:
        self.game = game
        self._rng = rng
        self._ends_at_lost_life = ends_at_lost_life
        self.frames: tuple[np.ndarray, ...] = ()  # The observation, oldest first.
        self.mask: np.ndarray | None = None  # [A] the legal actions, if the game says.
        self.info: Mapping[str, Any] = {}  # Of the last step.
        self.player = 0  # The one to move.
        self.score = 0.0  # Of the whole game. With two players, it is that of player 0.
        self.reward = 0.0  # Of the last step.
        self.over = True  # The whole game is.
        self.needs_start = True  # The game is over, or a life was lost.
        self.at_start = False  # Nothing has been played since `start`.
        self.seed, self._lives = 0, 0
        self.actions: list[Any] = []

    def start(self) -> None:
        """Begins a new game, or the next life of this one."""
        if self.over:
            self.reset(draw_seed(self._rng))
        else:
            outcome = self.game.next_life()
            self.score += outcome.reward
            self._show_first(outcome)

    def step(self, action: Any) -> Outcome:
        """A lost life counts as `terminated` if that was asked for."""
        self.actions.append(action)
        outcome = self.game.step(action)
        self.reward = outcome.reward
        self.score += -outcome.reward if self.player else outcome.reward
        self.needs_start = self.over = outcome.terminated or outcome.truncated
        self.show(outcome.frame, outcome.info, first=False)
        if self._ends_at_lost_life:
            lives, self._lives = self._lives, outcome.info["lives"]
            if 0 < self._lives < lives:
                self.needs_start = True
                return outcome._replace(terminated=True)
        return outcome

    def reset(self, seed: int) -> None:
        """Begins the game of this seed."""
        self.seed, self.actions, self.over = seed, [], False
        outcome = self.game.reset(seed)
        self.score = outcome.reward
        self._show_first(outcome)

    @property
    def legal(self) -> np.ndarray:
        """The mask, also where the game gives none."""
        return np.ones(self.game.num_actions, bool) if self.mask is None else self.mask

    def score_of(self, seat: int | None) -> float:
        return 0.0 - self.score if seat else self.score

    def allows(self, action: Any) -> bool:
        return self.mask is None or bool(self.mask[action])

    def episode_row(self) -> dict[str, float]:
        """What is logged of the game that has just ended."""
        # An agent's return against itself says nothing of its strength, so it is no score.
        name = "player_0_return" if self.game.has_two_players else "episode_return"
        scores = {name: self.score, "episode_length": len(self.actions)}
        return last_numbers(self.game, self.info) | scores

    def show(self, frame: np.ndarray, info: Mapping[str, Any], first: bool) -> None:
        self.frames = self.game.spec.first_stack(frame) if first else (*self.frames[1:], frame)
        self.info, self.at_start = info, first
        self.mask = legal_actions(self.game, info, self.over)
        if self.game.has_two_players:
            self.player = read_player(info)

    def _show_first(self, outcome: Outcome) -> None:
        self.show(outcome.frame, outcome.info, first=True)
        self._lives, self.needs_start = outcome.info.get("lives", 0), False

    def get_state(self) -> dict[str, Any]:
        state: dict[str, Any] = {"stream": self._rng.bit_generator.state}
        if not self.over:
            state |= {
                "seed": self.seed,
                "actions": np.array(self.actions),
                "frame": self.frames[-1],
            }
        return state

    def set_state(self, state: Mapping[str, Any]) -> None:
        self._rng.bit_generator.state = state["stream"]
        if "seed" not in state:
            return
        self.reset(state["seed"])
        actions = state["actions"]
        for action in actions.tolist() if actions.ndim == 1 else actions:
            if self.over:
                break
            if self.needs_start:
                self.start()
            self.step(action)
        if self.over or not np.array_equal(self.frames[-1], state["frame"]):
            self.needs_start = self.over = True
            warn_unrepeatable(self.game.name)


def legal_actions(game: Game, info: Mapping[str, Any], is_over: bool) -> np.ndarray | None:
    """[A] whether each is legal. None allows all, as a last state that allows none does."""
    mask = None if game.continuous else read_mask(info)
    if mask is None or mask.any():
        return mask
    if not is_over:
        raise GameError(f"{game.name} allows no action, but its episode has not ended")
    return None


def last_numbers(game: Game, info: Mapping[str, Any]) -> dict[str, float]:
    """The numbers in the `info` of an episode's last step, such as "is_success"."""
    return {
        f"info_{key}" if key.startswith(_OUR_KEYS) else key: float(value)
        for key, value in ({} if game.is_atari else info).items()
        if isinstance(key, str) and isinstance(value, numbers.Real | np.bool_)
        if math.isfinite(value) and key != "to_play"
    }


def warn_unrepeatable(name: str) -> None:
    console.warn(
        f"{name} does not repeat an episode from its seed and actions; "
        "the unfinished one is dropped, so this run will differ from an unbroken one"
    )
