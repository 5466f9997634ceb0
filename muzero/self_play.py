"""Plays several games in lockstep, with one search for all. Needs no TensorFlow."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from common.envs.playthrough import Playthrough
from common.inference.layout import Weights
from common.randomness import stream
from common.run.metrics import Row
from common.search.search import Result, Search
from muzero import environment
from muzero.config import Config
from muzero.model import Inputs, Layouts, LearntModel
from muzero.replay import Trajectory


class Step(NamedTuple):
    """What self-play reports to the learner about one step of a game."""

    trajectory: Trajectory | None  # The one that the step ended, if any.
    episode: Row  # Empty unless the whole game ended too.


def as_steps(saved: Sequence[Sequence]) -> list[Step]:
    """Rebuilds the steps that a checkpoint has stored as lists."""
    return [Step(parts and Trajectory(*parts), episode) for parts, episode in saved]


class _Actor:
    """One game, and the trajectory that it is in."""

    def __init__(self, config: Config, index: int) -> None:
        game = environment.make(config, training=True)
        self.play = Playthrough(game, stream(config.seed, "reset", index), game.is_atari)
        self._clips, self._mask_size = config.clip_rewards, game.mask_size
        self.entries: dict[str, list] = {}

    def start(self) -> None:
        self.play.start()
        first: dict[str, list] = {
            "frames": [self.play.frames[-1]],
            "actions": [0],
            "rewards": [0.0],
        }
        self.entries = {**first, "policies": [], "values": []}
        if self.play.game.has_two_players:
            self.entries["players"] = [self.play.player]

    def note_search(self, policy: np.ndarray, value: float) -> None:
        self.entries["policies"].append(policy)
        self.entries["values"].append(value)
        if self._mask_size:
            self.entries.setdefault("masks", []).append(self.play.legal)

    def step(self, action: int) -> bool:
        """Returns whether the trajectory terminated."""
        frame, reward, terminated, _, _ = self.play.step(action)
        self.entries["frames"].append(frame)
        self.entries["actions"].append(action)
        self.entries["rewards"].append(np.sign(reward) if self._clips else reward)
        if not self.play.game.has_two_players:
            return terminated
        self.entries["players"].append(self.play.player)
        return self.play.over  # A game that is cut ends as it stands, as a draw does.

    def finish(self, terminated: bool) -> Step:
        play, arrays = self.play, self.arrays()
        self.entries = {}
        episode = play.episode_row() if play.over else {}
        return Step(Trajectory(**arrays, terminated=terminated), episode)

    def arrays(self) -> dict[str, Any]:
        return {name: np.array(values) for name, values in self.entries.items()}


class SelfPlay:
    """The games of one worker."""

    def __init__(self, config: Config, layouts: Layouts, weights: Weights, worker: int = 0) -> None:
        games = range(worker, max(config.num_actors, config.workers), config.workers)
        self._actors = [_Actor(config, index) for index in games]
        self._model, self._search = LearntModel(layouts, weights), Search.of(config)
        self._rng = stream(config.seed, "search", worker)
        self._opening = config.opening_moves if config.players == 2 else math.inf

    def collect(self, weights: Weights, temperature: float, most_moves: int = 1) -> list[Step]:
        """Moves in every game until a trajectory ends, at most `most_moves` times."""
        if weights is not self._model.weights:
            self._model.load(weights)
        steps = self._move(temperature)
        while (most_moves := most_moves - 1) and not any(step.trajectory for step in steps):
            steps += self._move(temperature)
        return steps

    def _move(self, temperature: float) -> list[Step]:
        for actor in self._actors:
            if actor.play.needs_start:
                actor.start()
        result, steps = self._search_from(self._actors, temperature), []
        is_opening = [len(actor.play.actions) < self._opening for actor in self._actors]
        for actor, action in zip(self._actors, result.self_play_actions(is_opening), strict=True):
            if terminated := actor.step(action):
                actor.note_search(np.zeros(result.policy.shape[1]), 0.0)
            elif actor.play.needs_start:  # A time limit: the targets bootstrap from here.
                self._search_from([actor], temperature)
            steps.append(actor.finish(terminated) if actor.play.needs_start else Step(None, {}))
        return steps

    def _search_from(self, actors: Sequence[_Actor], temperature: float) -> Result:
        inputs = Inputs.of([(actor.play.frames, actor.entries["actions"]) for actor in actors])
        is_masked = any(actor.play.mask is not None for actor in actors)
        masks = np.array([actor.play.legal for actor in actors]) if is_masked else None
        result = self._search(self._model.functions, inputs, self._rng, temperature, masks)
        for actor, policy, value in zip(actors, result.policy, result.value.tolist(), strict=True):
            actor.note_search(policy, value)
        return result

    def get_state(self) -> dict[str, Any]:
        return {
            "seats": [(actor.play.get_state(), actor.arrays()) for actor in self._actors],
            "stream": self._rng.bit_generator.state,
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        for actor, (play, entries) in zip(self._actors, state["seats"], strict=True):
            actor.play.set_state(play)
            actor.entries = {name: list(values) for name, values in entries.items()}
        self._rng.bit_generator.state = state["stream"]

    def close(self) -> None:
        for actor in self._actors:
            actor.play.game.close()
