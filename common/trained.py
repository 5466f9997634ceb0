"""A trained agent in your own loop."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym

from common.envs.playthrough import Playthrough
from common.errors import UsageError
from common.randomness import stream
from common.run.saved import SavedRun


class TrainedAgent:
    """The agent of a run folder. The arguments mean what the flags of `common.evaluate` do.

    A search that needs the game's own state cannot act on observations alone. `hiw` and `alphazero`
    therefore act by their networks here, and search in `common.evaluate.main`.
    """

    def __init__(
        self,
        run: str | Path,
        env: str | Callable | None = None,
        search: bool | None = None,
        best: bool = False,
        seed: int = 0,
        torso: str | Callable | None = None,
        trust: Collection[str] = (),
    ) -> None:
        self._run = saved = SavedRun(run, trust, env=env, torso=torso)
        if saved.playback.search_needs_game:
            if search:
                raise UsageError("this search needs the game's own state; use common.evaluate")
            search = False
        player = saved.player(search, best)
        self._policy, self._rng = player.policy, stream(seed, "evaluation")
        self._view = Playthrough(player.game, self._rng)
        self.reset()

    def make_env(self) -> gym.Env:
        """The run's game, with its preprocessing and its time limit."""
        game = self._run.make_game()
        return gym.wrappers.TimeLimit(game.env, game.step_limit) if game.step_limit else game.env

    def reset(self) -> None:
        """Call this at the start of each episode."""
        self._view.actions = []

    def act(self, observation: Any, info: Mapping[str, Any] | None = None) -> Any:
        """An action of the game's own space, for the observation that followed the last one.

        Pass the `info` that came with it if the game has an action mask.
        """
        view = self._view
        view.show(view.game.encoder(observation), info or {}, first=not view.actions)
        view.actions.append(self._policy(view, self._rng))
        return view.game.decode(view.actions[-1])
