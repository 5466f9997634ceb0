"""Opens a run folder, which may be a stranger's, to play with its agent."""

import dataclasses
import shlex
from pathlib import Path

from common import programs
from common.config import settings_of
from common.envs.game import Game
from common.errors import UsageError, describe
from common.film import RENDERED
from common.play import Playback, Player
from common.run.folder import BEST_WEIGHTS_FILE, WEIGHTS_FILE, read_record


class SavedRun:
    """Reads config.json and a weights file, and imports nothing that they name.

    `env` takes the place of the run's game. One that is in a module must be named here again.
    """

    def __init__(self, folder: str | Path, env: str | None = None) -> None:
        self.folder = Path(folder).expanduser()
        record, known = read_record(self.folder), programs.installed()
        self.program = str(record["program"])
        if self.program not in known.names:
            raise UsageError(f"{self.folder} is a run of {self.program!r}, which has no agent here")
        self.playback: Playback = known[self.program].load()
        given = {k: v for k, v in record.items() if k in settings_of(self.playback.config_class)}
        if env is not None:
            given["env"] = env
        elif _may_name_a_module(given.get("env")) or _may_name_a_module(given.get("env_kwargs")):
            name = shlex.quote(str(given.get("env")))
            raise UsageError(
                f"{self.folder} was trained on a game from a module, and a run folder cannot make "
                f"this program import one; if you trust that module, repeat --env={name}"
            )
        self.config = self.playback.config_class(**given)

    def make_game(self, rendered: bool = False) -> Game:
        kwargs = self.config.env_kwargs | (RENDERED if rendered else {"render_mode": None})
        return self.playback.make_game(dataclasses.replace(self.config, env_kwargs=kwargs))

    def searches(self, asked: bool | None) -> bool:
        """Whether to search. None is the agent's usual way."""
        ways = self.playback.searches(self.config)
        if asked not in (None, *ways):
            raise UsageError(
                f"the agent of {self.folder} {'never' if asked else 'always'} searches"
            )
        return ways[0] if asked is None else asked

    def player(self, search: bool | None = None, best: bool = False) -> Player:
        weights = self.folder / (BEST_WEIGHTS_FILE if best else WEIGHTS_FILE)
        if best and not weights.exists():
            raise UsageError(f"{self.folder} has no {BEST_WEIGHTS_FILE}; drop --best")
        game, search = self.make_game(), self.searches(search)
        try:
            return self.playback.load_player(self.config, game, weights, search)
        except UsageError:
            raise
        except (OSError, ValueError, KeyError) as error:
            raise UsageError(
                f"{weights} is missing, damaged, or not for this game ({describe(error)[:160]})"
            ) from None


def _may_name_a_module(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_may_name_a_module, value.values()))
    return ":" in str(value)
