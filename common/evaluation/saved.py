"""Opens a run folder, which may be a stranger's, to play with its agent."""

import dataclasses
import shlex
from collections.abc import Collection
from pathlib import Path
from typing import Any

from common.config import repeated, untrusted
from common.envs.game import Game
from common.errors import UsageError, describe
from common.evaluation.film import RENDERED
from common.flags.settings import modules_of, recorded_settings
from common.play import Playback, Player
from common.run import programs
from common.run.checkpoint import check_weights_file
from common.run.folder import BEST_WEIGHTS_FILE, WEIGHTS_FILE
from common.run.record import read_record


class SavedRun:
    """Reads config.json and a weights file, and imports nothing that they name.

    Args:
      trust: modules that the run names, and that may be imported.
      named: settings, such as `env` and `torso`, that take the place of the run's unless None.
    """

    def __init__(self, folder: str | Path, trust: Collection[str] = (), **named: Any) -> None:
        self.folder = Path(folder).expanduser()
        self.record, known = read_record(self.folder), programs.installed()
        self.program = self.record["program"]
        if self.program not in known.names:
            raise UsageError(f"{self.folder} is a run of {self.program!r}, which has no agent here")
        self.playback: Playback = known[self.program].load()
        config_class = self.playback.config_class
        recorded = recorded_settings(config_class, self.record)
        named = {name: value for name, value in named.items() if value is not None}
        if unknown := named.keys() - recorded.keys():
            raise UsageError(f"a run of {self.program} has no {min(unknown)}")
        for name, modules in modules_of(config_class, recorded).items():
            flag = "env" if name == "env_kwargs" else name  # They go to the game that is named.
            if modules - set(trust) and flag not in named:
                remedy = f"add --trust={shlex.quote(','.join(sorted(modules)))}"
                if flag in ("env", "torso"):
                    remedy = repeated(flag, recorded[flag])
                raise untrusted(self.folder, modules, remedy)
        # It plays in this process, so its game need not be one that workers could import.
        self.config = config_class(
            **recorded | named | dict.fromkeys({"workers"} & recorded.keys(), 1)
        )

    def caveat(self) -> str | None:
        """What to know of a run that has not reached its end."""
        if self.record.get("finished", True):
            return None
        step = self.record.get("saved_step")
        saved = f"step {step:,}" if isinstance(step, int) else "its last save"
        return f"The run is unfinished, and its latest weights are those of {saved}."

    def make_game(self, rendered: bool = False, render_mode: str | None = None) -> Game:
        kwargs = self.config.env_kwargs | (RENDERED if rendered else {"render_mode": render_mode})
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
            if weights.exists():  # A planner without a network has none.
                check_weights_file(weights)
            return self.playback.load_player(self.config, game, weights, search)
        except UsageError:
            raise
        except (OSError, ValueError, KeyError) as error:
            raise UsageError(
                f"{weights} is missing, damaged, or not for this game ({describe(error)[:160]})"
            ) from None
