"""Fits the network to positions that are drawn from the latest games."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from alphazero.config import Config
from alphazero.learner import Learner
from common.envs.game import Game
from common.envs.symmetries import find_symmetries
from common.nets.optimizers import Adam, choose
from common.randomness import stream
from common.run.metrics import Row


class BoardLearner(Learner):
    def __init__(self, config: Config, game: Game) -> None:
        optimizer, rate = choose(config.optimizer, adam=Adam), np.array(config.lr, np.float32)
        super().__init__(config, game, optimizer, config.batch_size, rate)
        self._symmetries = find_symmetries(game) if config.use_symmetries else None
        self._rng = stream(config.seed, "replay")

    def update(self, done: int) -> Row:
        """One step on uniformly drawn positions, each under one of the game's symmetries.

        `done` counts the updates so far, with which the learning rate falls.
        """
        batch, rng = self._batch, self._rng
        batch[:, :-1] = self._data.values[rng.integers(len(self._data), size=len(batch))]
        batch[:, -1] = 1 / len(batch)
        if (symmetries := self._symmetries) is not None:
            frames, policies = batch[:, : self._entries], batch[:, self._entries + 1 : -1]
            which = symmetries.draw(len(batch), rng)
            frames[:] = symmetries.frames(frames, which)
            policies[:] = symmetries.policies(policies, which)
        rate = self._config.lr / (1 + done / self._config.lr_halving_updates)
        return self._trainer.update(batch, np.array(rate, np.float32))

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"stream": self._rng.bit_generator.state}

    def set_state(self, state: Mapping[str, Any]) -> None:
        super().set_state(state)
        self._rng.bit_generator.state = state["stream"]
