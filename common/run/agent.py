"""What the runner needs of an agent, and what more an agent may offer it."""

from pathlib import Path
from typing import Protocol, runtime_checkable

from common.play import Player
from common.run.checkpoint import State
from common.run.metrics import Row


class Agent(Protocol):
    """An algorithm. Every moment between two calls of `advance` is a safe point to save at."""

    @property
    def steps(self) -> int:
        """Progress, in the unit of the paper's x-axis."""

    @property
    def finished(self) -> bool:
        """Whether it has reached the program's own length. The runner sees to --max_env_steps."""

    def advance(self) -> Row:
        """Does the paper's smallest unit of acting and learning. Returns a row to log, or {}."""

    def get_state(self) -> State: ...

    def set_state(self, state: State) -> None: ...


@runtime_checkable
class Evaluates(Protocol):
    def evaluate(self) -> Row:
        """Plays without changing what training does next. A signal may cut it short."""


@runtime_checkable
class Plays(Protocol):
    """An agent that can be given a budget of real steps, and be compared with others."""

    @property
    def env_steps(self) -> int:
        """The real steps of training so far."""

    def player(self) -> Player:
        """The agent as it is now, in a game of its own, and with its search if it has one."""


@runtime_checkable
class Plans(Protocol):
    @property
    def simulator_calls(self) -> int:
        """The steps that training has taken in copies of the game."""


@runtime_checkable
class ShowsScore(Protocol):
    @property
    def running_score(self) -> float | None:
        """The score of the episode that is under way, for the progress line."""


@runtime_checkable
class SavesWeights(Protocol):
    def save_weights(self, path: Path) -> None: ...


@runtime_checkable
class LoadsWeights(Protocol):
    def load_weights(self, path: Path) -> None:
        """Starts from these weights, for --load_model."""


@runtime_checkable
class Closes(Protocol):
    def close(self) -> None:
        """Ends its workers and threads."""
