"""The game's own rules as the model of `common.search`, with the network at the leaves."""

from collections.abc import Sequence

import numpy as np

from alphazero import environment
from alphazero.board.leaves import LeafNetwork
from alphazero.config import Config
from common.envs.game import SHARED_CAP, as_number
from common.envs.playthrough import Playthrough
from common.envs.simulator import make_simulator
from common.errors import GameError
from common.inference.layout import Layout
from common.randomness import draw_seed
from common.search.search import Model, Result, Search


class Rules:
    """Searches many games at once, so that the network sees their leaves in one batch.

    A state is (snapshot, player to move, steps left), or None once the game is over.
    """

    def __init__(self, config: Config, layout: Layout) -> None:
        self._simulator = make_simulator(environment.make(config))
        self.network, self.calls = LeafNetwork(layout), 0  # Those of the simulator.
        self._all_legal = np.ones(self._simulator.game.num_actions, bool)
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
            start = self._simulator.capture(play.game)
            self._simulator.seed(start, [draw_seed(rng)])  # It never sees the real game's noise.
            states[index] = start, play.player, steps_left
        logits, values = self.network.evaluate([play.frames[-1] for play in plays])
        return states, logits.copy(), values.copy()

    def _recurrent(self, states: np.ndarray, actions: np.ndarray) -> tuple:
        """A game that is cut by the horizon ends there, with no further reward."""
        simulator, game, count = self._simulator, self._simulator.game, len(states)
        restore, snapshot, encode = simulator.restore, simulator.snapshot, game.encode
        following, rewards, signs = np.empty(count, object), [0.0] * count, [0.0] * count
        live, frames, masks = [], [], []
        for index, (state, action) in enumerate(
            zip(states.tolist(), actions.tolist(), strict=True)
        ):
            if state is None:
                continue
            start, mover, steps_left = state
            restore(start)
            observation, reward, terminated, truncated, info = game.env.step(game.decode(action))
            rewards[index], self.calls = as_number(reward), self.calls + 1
            if terminated or truncated or steps_left == 1:
                continue
            player = info["to_play"]
            following[index] = snapshot(), player, steps_left - 1
            signs[index] = 1.0 if player == mover else -1.0
            live.append(index)
            frames.append(encode(observation, player))
            masks.append(np.array(info.get("action_mask", self._all_legal)))
        logits, values = np.zeros((count, game.num_actions), "f4"), np.zeros(count, "f4")
        if live:
            legal = np.concatenate(masks, axis=None).reshape(len(live), -1)
            if not legal.any(axis=1).all():
                raise GameError(f"{game.name} allows no action, but its episode has not ended")
            priors, values[live] = self.network.evaluate(frames)
            logits[live] = np.where(legal, priors, -np.inf)
        return following, np.array(rewards), logits, values, np.array(signs)
