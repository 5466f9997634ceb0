"""Plays episode after episode with the weights that it is handed. Needs no TensorFlow."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

from common.envs.playthrough import warn_unrepeatable
from common.inference.layout import Layout, Weights
from common.randomness import draw_seed, stream
from common.run.metrics import Row
from hiw.config import Config
from hiw.episode import Episode, Start, Streams
from hiw.frontier_episode import begin_episode
from hiw.rendering import Camera
from hiw.world import World


class Step(TypedDict):
    """What the learner gets to know of an executed step."""

    interactions: int
    stats: Row
    experience: dict[str, Any] | None  # Of the episode, if this step ended it.
    lesson: NotRequired[dict[str, Any]]  # Experience of an episode that goes on.
    score: NotRequired[float | None]  # So far, or None between episodes. From the first actor.


class Actor:
    def __init__(self, config: Config, layout: Layout, index: int = 0) -> None:
        self._config = config
        self._world = World(config, layout)
        self._streams = Streams(*(stream(config.seed, name, index) for name in Streams._fields))
        self._is_first = index == 0
        self._camera = Camera(config) if config.render and self._is_first else None
        self._episodes, self._was_rewarded = 0, False
        self.episode: Episode | None = None

    def step(self, weights: Weights, warm_up: bool, least_score: float | None = None) -> Step:
        """Plans and takes one step. The last two arguments count only if an episode begins."""
        self._world.network.load(weights)
        created = self.episode.tree.created if self.episode else 0
        if self.episode is None:
            is_flat = self._config.flat_after_reward and self._was_rewarded
            two_levels = self._config.hierarchical and not is_flat
            if (self._episodes - 1) % self._config.explore_every == 0:
                least_score = None
            seed = draw_seed(self._streams.reset)
            self.episode = self._begin(Start(seed, warm_up, two_levels, least_score))
        episode = self.episode
        stats = episode.plan()
        if self._camera:
            self._camera.film(self._episodes + 1, episode.tree, episode.score, episode.beam)
        stats |= episode.act()
        experience = None
        if episode.over:
            experience, self.episode = episode.experience(), None
            self._episodes, self._was_rewarded = self._episodes + 1, episode.was_rewarded
            self.close()
        step = Step(interactions=episode.tree.created - created, stats=stats, experience=experience)
        if not episode.over and (lesson := episode.lesson()):
            step["lesson"] = lesson
        if self._is_first:
            step["score"] = None if episode.over else episode.score
        return step

    def play(self, weights: Weights, warm_up: bool, least_score: float | None) -> list[Step]:
        """Takes steps until they have used one step's budget, so that tasks are alike in length."""
        steps: list[Step] = []
        while sum(step["interactions"] for step in steps) < self._config.interactions_budget:
            steps.append(self.step(weights, warm_up, least_score))
        return steps

    def close(self) -> None:
        if self._camera:
            self._camera.close()

    def _begin(self, start: Start) -> Episode:
        return begin_episode(self._config, self._world, self._streams, start)

    def get_state(self) -> dict[str, Any]:
        state: dict[str, Any] = {"streams": [rng.bit_generator.state for rng in self._streams]}
        state["history"] = (self._episodes, self._was_rewarded)
        if (episode := self.episode) is not None:
            state |= {"start": episode.start, "episode": episode.get_state()}
        return state

    def set_state(self, weights: Weights, state: Mapping[str, Any]) -> None:
        for rng, saved in zip(self._streams, state["streams"], strict=True):
            rng.bit_generator.state = saved
        self._episodes, self._was_rewarded = state["history"]
        self.episode = None
        if "episode" in state:
            self._world.network.load(weights)
            episode = self._begin(Start(*state["start"]))
            if episode.set_state(state["episode"]):
                self.episode = episode
            else:
                warn_unrepeatable(self._config.env)


def start_actor(config: Config, layout: Layout, weights: Weights, index: int = 0) -> Actor:
    """An actor whose kernels are compiled, which one throw-away node brings about."""
    trial = dataclasses.replace(config, interactions_budget=1, render=False)
    Actor(trial, layout).step(weights, warm_up=False)
    return Actor(config, layout, index)
