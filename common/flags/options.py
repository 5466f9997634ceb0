"""The declarations of settings that several programs have, each with its limit."""

from typing import Any

from common.flags.settings import option

LARGEST_SEED = 2**128
MOST_WORKERS = 1024
LARGEST_BATCH = 2**16
LARGEST_REPLAY = 10**9
WIDEST_LAYER = 8192
LONGEST_EPISODE = 10**7


def seed(default: int) -> Any:
    return option(default, "Seed of every random stream.", at_least=0, at_most=LARGEST_SEED)


def game(default: str, help: str = "Gymnasium id, or module:Id for your own game.") -> Any:
    return option(default, help, names_code=True)


def length(default: int | None, help: str, **traits: Any) -> Any:
    """A program's own length. A larger one continues the run."""
    return option(default, help, **{"at_least": 1, "may_change": True} | traits)


def horizon(alias: str = "", on_their_games: str = "") -> Any:
    help = "Steps after which an episode ends, in training and in evaluation. None is the game's "
    help += f"own limit. {on_their_games}"
    return option(None, help.strip(), at_least=1, at_most=LONGEST_EPISODE, alias=alias)


def batch(default: int, help: str = "Records of the replay in one update.") -> Any:
    return option(default, help, at_least=1, at_most=LARGEST_BATCH)


def replay(default: int, help: str = "Records that the replay holds.") -> Any:
    return option(default, help, at_least=1, at_most=LARGEST_REPLAY)


def width(default: int | tuple[int, ...], help: str) -> Any:
    return option(default, help, at_least=1, at_most=WIDEST_LAYER)


def workers(help: str, may_change: bool = False) -> Any:
    return option(1, help, at_least=1, at_most=MOST_WORKERS, may_change=may_change)


def opponent_rollouts() -> Any:
    return option(1000, "Rollouts of the opponent uct for each move.", at_least=1, at_most=10**7)


def actors(default: int, help: str) -> Any:
    return option(default, f"{help}; each worker plays at least one.", at_least=1, at_most=4096)
