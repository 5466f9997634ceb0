"""pi-HIW: one gradient update for each executed step, on the targets that planning gives."""

import dataclasses
import time
from pathlib import Path
from typing import Any

import psutil

from common.config import reached
from common.envs.game import Game
from common.play import Player
from common.randomness import stream
from common.run.checkpoint import State
from common.run.metrics import Row, Window
from hiw.actor import start_actor
from hiw.actor_pool import ActorPool
from hiw.best_route import Route
from hiw.config import Config
from hiw.evaluation import NetworkPolicy, PlanningPolicy
from hiw.learner import Learner

WINDOW_STEPS = 200  # A longer episode gets rows of per-step means before its own.


class Agent:
    """A `common.run.agent.Agent` whose steps are interactions.

    The replay changes only after an episode or a lesson, so the update that follows a step does
    not depend on that step's planning. It runs meanwhile, or up to `lead` steps early, on another
    core.
    """

    def __init__(self, config: Config, eval_game: Game, lead: int) -> None:
        self._config, self._eval_game = config, eval_game
        self.learner = Learner(config, eval_game.spec, eval_game.num_actions, lead)
        layout, weights = self.learner.layout, self.learner.weights
        self.actor = (
            start_actor(config, layout, weights)
            if config.workers == 1
            else ActorPool(config, layout, weights)
        )
        self._window = Window()
        self.steps = self.env_steps = 0
        self.running_score: float | None = None  # Of the first actor's episode.
        self._episodes = 0
        self._between_episodes = True

    @property
    def finished(self) -> bool:
        can_stop = self._between_episodes or self._eval_game.may_never_end
        can_stop = can_stop and not self.learner.is_rehearsing
        return can_stop and reached(self.steps, self._config.max_interactions)

    @property
    def simulator_calls(self) -> int:
        return self.steps

    def advance(self) -> Row:
        began, learner = time.perf_counter(), self.learner
        if learner.is_rehearsing:
            learner.rehearse()
            return {}
        weights, warm_up = learner.weights, len(learner.replay) < self._config.warm_up_items
        learns = self._config.learn and not (warm_up or learner.best_route.take_rest())
        if learns:
            learner.start_update()
        step = self.actor.step(weights, warm_up, learner.best_route.usual_score)
        self._window.add(step["stats"] | (learner.finish_update() if learns else {}))
        self.steps, self.env_steps = self.steps + step["interactions"], self.env_steps + 1
        seconds = time.perf_counter() - began
        self._window.add({"time_step": seconds})
        self.running_score = step.get("score", self.running_score)
        if "lesson" in step:
            learner.add_episode(**step["lesson"])
        self._between_episodes = step["experience"] is not None
        if step["experience"] is not None:
            return self._end_episode(**step["experience"]) | self._take_window()
        return self._take_window() if len(self._window) >= WINDOW_STEPS else {}

    def _end_episode(self, stats: Row, route: Route | None = None, **experience: Any) -> Row:
        self.learner.add_episode(**experience)
        if self._config.refines_routes:
            self.learner.add_route(stats["episode_return"], route)
        if (usual_score := self.learner.best_route.usual_score) is not None:
            stats = stats | {"usual_return": usual_score}
        self._episodes += 1
        return stats | {
            "episodes": self._episodes,
            "dataset_size": len(self.learner.replay),
            "memory_usage": psutil.Process().memory_info().rss,
        }

    def _take_window(self) -> Row:
        means = self._window.take()
        return means | {
            "steps_per_sec": 1 / means["time_step"],
            "interactions_per_sec": means["interactions_per_step"] / means["time_step"],
        }

    def player(self) -> Player:
        config, learner = dataclasses.replace(self._config, render=False), self.learner
        least_score = learner.best_route.usual_score
        policy = PlanningPolicy(config, learner.layout, learner.weights, least_score)
        return Player(self._eval_game, policy)

    def evaluate(self) -> Row:
        """Of the network alone, as in the paper."""
        began, rng = time.perf_counter(), stream(self._config.seed, "evaluation", self.steps)
        game, learner = self._eval_game, self.learner
        player = Player(game, NetworkPolicy(self._config, game, learner.layout, learner.weights))
        row = player.evaluate(self._config.eval_episodes, rng)
        return row | {"time_eval": time.perf_counter() - began}

    def save_weights(self, path: Path) -> None:
        self.learner.save_weights(path)

    def load_weights(self, path: Path) -> None:
        self.learner.load_weights(path)

    def close(self) -> None:
        self.actor.close()
        self.learner.close()

    def get_state(self) -> State:
        return {
            "counters": (self.steps, self._episodes, self._between_episodes),
            "env_steps": self.env_steps,
            "learner": self.learner.get_state(),
            "actor": self.actor.get_state(),
            "window": self._window.get_state(),
        }

    def set_state(self, state: State) -> None:
        self.steps, self._episodes, self._between_episodes = state["counters"]
        self.env_steps = state["env_steps"]
        self.learner.set_state(state["learner"])
        self.actor.set_state(self.learner.weights, state["actor"])
        self._window.set_state(state["window"])
