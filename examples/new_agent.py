"""A new agent on `common`: the cross-entropy method with a linear policy.

python -m examples.new_agent --env=CartPole-v1 --generations=10

These lines get flags, a run folder, exact resuming, TensorBoard, common.sweep and common.plot.
"""

import dataclasses
import math
from pathlib import Path

import numpy as np

from common import cli
from common.config import RunConfig, option
from common.envs.game import Game, make_game
from common.envs.playthrough import Playthrough
from common.play import Player
from common.randomness import stream
from common.run.launch import launch
from common.run.schedule import Schedule


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(RunConfig):
    generations: int = option(10, "Length of the run.", at_least=1, may_change=True)
    population: int = option(40, "Policies tried in a generation.", at_least=10)


class CrossEntropy:
    """A `common.run.agent.Agent`."""

    def __init__(self, config: Config, game: Game) -> None:
        self._config, self._game = config, game
        self._mean = np.zeros((math.prod(game.spec.shape), game.num_actions))
        self._deviation = np.ones_like(self._mean)
        self.steps = 0

    @property
    def finished(self) -> bool:
        return self.steps >= self._config.generations

    def advance(self) -> dict[str, float]:
        rng = stream(self._config.seed, "generation", self.steps)  # So it needs no saving.
        tried = rng.normal(
            self._mean, self._deviation, (self._config.population, *self._mean.shape)
        )
        scores = [self._player(weights).play(rng).score for weights in tried]
        elite = tried[np.argsort(scores)[-len(scores) // 5 :]]
        self._mean, self._deviation = elite.mean(axis=0), elite.std(axis=0) + 0.01
        self.steps += 1
        return {"episode_return": float(np.mean(scores))}

    def evaluate(self) -> dict[str, float]:
        return self._player(self._mean).evaluate(5, stream(self._config.seed, "evaluation"))

    def _player(self, weights: np.ndarray) -> Player:
        def policy(play: Playthrough, rng: np.random.Generator) -> int:
            return int((np.concatenate(play.frames, axis=-1).ravel() @ weights).argmax())

        return Player(self._game, policy)

    def get_state(self) -> dict:
        return {"steps": self.steps, "mean": self._mean, "deviation": self._deviation}

    def set_state(self, state: dict) -> None:
        self.steps, self._mean, self._deviation = state["steps"], state["mean"], state["deviation"]


def main(config: Config) -> Path:
    game = make_game(config.env, config.env_kwargs)
    schedule = Schedule(unit="generations", length=config.generations, eval_every=1)
    summary = [f"Game      {game.describe()}"]
    return launch(
        "examples.new_agent", config, lambda _: CrossEntropy(config, game), schedule, summary
    )


if __name__ == "__main__":
    cli.run(Config, main)
