"""A trained agent in your own loop."""

import functools
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from common.envs.game import read_player
from common.envs.playthrough import Playthrough
from common.errors import UsageError
from common.evaluation.saved import SavedRun
from common.randomness import stream

if TYPE_CHECKING:
    import keras

    from common.inference.acting import ActingNetworks

Info = Mapping[str, Any] | None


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
            if False not in saved.playback.searches(saved.config):
                raise UsageError(
                    f"the planner of {run} has no network, and its search needs the game's own "
                    "state; use common.evaluate"
                )
            search = False
        player = saved.player(search, best)
        self._policy, self._rng = player.policy, stream(seed, "evaluation")
        self._make_model = player.make_model
        self._view = Playthrough(player.game, self._rng)
        self.reset()

    def make_env(self) -> gym.Env:
        """The run's game, with its preprocessing and its time limit."""
        game = self._run.make_game()
        return gym.wrappers.TimeLimit(game.env, game.step_limit) if game.step_limit else game.env

    def reset(self) -> None:
        """Call this at the start of each episode."""
        self._view.actions = []

    def act(self, observation: Any, info: Info = None) -> Any:
        """An action of the game's own space, for the observation that followed the last one.

        Pass the `info` that came with it if the game has an action mask, or two players.
        """
        view = self._view
        view.show(self._frame(observation, info), info or {}, first=not view.actions)
        view.actions.append(self._policy(view, self._rng))
        return view.game.decode(view.actions[-1])

    def predict(self, observation: Any, info: Info = None) -> dict[str, np.ndarray]:
        """The outputs of `model` for one observation, computed as the agent does to act.

        It changes nothing. Where frames are stacked, call it before `act`: the earlier frames are
        those that `act` has been given in this episode.
        """
        outputs = self._acting.outputs("model", self._frames(observation, info))
        shapes = {name: tensor.shape[1:] for name, tensor in self._network.output.items()}
        return {name: outputs[name].reshape(shape).copy() for name, shape in shapes.items()}

    @functools.cached_property
    def model(self) -> keras.Model:
        """Maps a batch of observations to a dict of named outputs. Plain Keras can load it.

        It takes the observations of a Box as they are. For any other space, where frames are
        stacked, and where the player to move is added, it takes what `model_input` makes of them.
        """
        network, game = self._network, self._view.game
        from common.nets.encoding import with_encoder  # Late, since it imports Keras.

        return with_encoder(network, game.encoder) if self._model_encodes else network

    def model_input(self, observation: Any, info: Info = None) -> np.ndarray:
        """One row of a batch for `model`, for which it gives what `predict` does."""
        if self._model_encodes:
            return np.array(observation, np.float32)
        return np.concatenate(self._frames(observation, info), axis=-1, dtype=np.float32)

    @property
    def _model_encodes(self) -> bool:
        game = self._view.game
        is_box = isinstance(game.encoder.space, gym.spaces.Box)
        return is_box and game.spec.history == 1 and not game.shows_player

    def _frame(self, observation: Any, info: Info) -> np.ndarray:
        game = self._view.game
        if game.shows_player and "to_play" not in (info or {}):
            raise UsageError(f"the agent of {game.name} must be told who is to move; pass the info")
        return game.encode(observation, read_player(info) if info and game.shows_player else 0)

    def _frames(self, observation: Any, info: Info) -> tuple[np.ndarray, ...]:
        """What the network would see if `act` were given this observation now."""
        view = self._view
        frame = self._frame(observation, info)
        return (*view.frames[1:], frame) if view.actions else view.game.spec.first_stack(frame)

    @functools.cached_property
    def _network(self) -> keras.Model:
        if self._make_model is None:
            raise UsageError(f"the agent of {self._run.folder} has no network, so it can only act")
        return self._make_model()

    @functools.cached_property
    def _acting(self) -> ActingNetworks:
        network = self._network
        from common.inference.acting import ActingNetworks  # Late, since it imports Keras.

        return ActingNetworks({"model": network}, self._view.game.spec.history)
