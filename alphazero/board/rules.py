"""The game's own rules as the model of `common.search`, with the network at the leaves."""

from collections.abc import Sequence

import numpy as np

from alphazero import environment
from alphazero.board.leaves import LeafNetwork
from alphazero.config import Config
from alphazero.planning.world import World
from common.envs.game import SHARED_CAP
from common.envs.playthrough import Playthrough
from common.inference.layout import Layout
from common.search.search import Model, Result, Search


class Rules:
    """Searches many games at once, so that the network sees their leaves in one batch.

    A state is (snapshot, player to move, steps left), or None once the game is over.
    """

    def __init__(self, config: Config, layout: Layout) -> None:
        self.world, self.network = World(environment.make(config)), LeafNetwork(layout)
        self._search = Search.of(
            config,
            num_simulations=config.n_mcts,
            known_bounds=(-config.value_scale, config.value_scale),
        )

    def search(
        self, plays: Sequence[Playthrough], rng: np.random.Generator, temperature: float = 0.0
    ) -> Result:
        """A `temperature` above 0 is for self-play, and also turns the root's noise on."""
        masks = np.array([play.legal for play in plays])
        model = Model(lambda plays: self._initial(plays, rng), self._recurrent)
        return self._search(model, plays, rng, temperature, masks)

    def act(self, play: Playthrough, rng: np.random.Generator) -> int:
        """A `common.play.Policy`."""
        return self.search([play], rng).action.item()

    def _initial(self, plays: Sequence[Playthrough], rng: np.random.Generator) -> tuple:
        states = np.empty(len(plays), object)
        for index, play in enumerate(plays):
            steps_left = (play.game.step_limit or SHARED_CAP) - play.game.elapsed
            states[index] = self.world.capture(play.game, rng), play.player, steps_left
        logits, values = self.network.evaluate([play.frames[-1] for play in plays])
        return states, logits.copy(), values.copy()

    def _recurrent(self, states: np.ndarray, actions: np.ndarray) -> tuple:
        """A game that is cut by the horizon ends there, with no further reward."""
        world, count = self.world, len(states)
        following, frames, live = np.empty(count, object), [], []
        rewards, values, signs = np.zeros((3, count), np.float32)
        logits = np.zeros((count, world.num_actions), np.float32)
        legal = np.ones(logits.shape, bool)
        for index, (state, action) in enumerate(zip(states, actions.tolist(), strict=True)):
            if state is None:
                continue
            snapshot, mover, steps_left = state
            world.restore(snapshot)
            rewards[index] = world.step(action)
            if world.over or steps_left == 1:
                continue
            following[index] = world.snapshot(), world.player, steps_left - 1
            signs[index] = 1 if world.player == mover else -1
            if world.mask is not None:
                legal[index] = world.mask
            frames.append(world.frame())
            live.append(index)
        if live:
            logits[live], values[live] = self.network.evaluate(frames)
        logits[~legal] = -np.inf
        return following, rewards, logits, values, signs
