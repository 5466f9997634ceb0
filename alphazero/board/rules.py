"""The game's own rules as the model of `common.search`, with the network at the leaves."""

import functools
import math
import pickle
from collections.abc import Sequence

import numpy as np

from alphazero import environment
from alphazero.board.leaves import LeafNetwork
from alphazero.config import Config
from common.envs.game import SHARED_CAP, as_number
from common.envs.playthrough import Playthrough
from common.envs.simulator import Simulator, make_simulator
from common.envs.snapshots import draws_no_noise
from common.errors import GameError
from common.inference.layout import Layout
from common.randomness import draw_seed
from common.search.search import Model, Result, Search

_MEMORY_BYTES = 2**25  # For the moves that are remembered.
_MOVE_BYTES = 800  # What Python adds to each.


class Rules:
    """Searches many games at once, so that the network sees their leaves in one batch.

    A state is (snapshot, player to move, steps left), or None once the game is over.
    """

    def __init__(self, config: Config, layout: Layout) -> None:
        self._simulator = make_simulator(environment.make(config))
        self.network, self.calls = LeafNetwork(layout), 0  # Of the simulator, remembered ones too.
        self._move = functools.lru_cache(_moves_to_remember(self._simulator))(self._simulate)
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
        count, game = len(states), self._simulator.game
        following, rewards, signs = np.empty(count, object), [0.0] * count, [0.0] * count
        live, frames, masks = [], [], []
        for index, (state, action) in enumerate(
            zip(states.tolist(), actions.tolist(), strict=True)
        ):
            if state is None:
                continue
            following[index], rewards[index], signs[index], frame, mask = self._move(state, action)
            self.calls += 1
            if frame is not None:
                live.append(index)
                frames.append(frame)
                masks.append(mask)
        logits, values = np.zeros((count, game.num_actions), "f4"), np.zeros(count, "f4")
        if live:
            legal = np.concatenate(masks, axis=None).reshape(len(live), -1)
            if not legal.any(axis=1).all():
                raise GameError(f"{game.name} allows no action, but its episode has not ended")
            priors, values[live] = self.network.evaluate(frames)
            logits[live] = np.where(legal, priors, -np.inf)
        return following, np.array(rewards), logits, values, np.array(signs)

    def _simulate(self, state: tuple, action: int) -> tuple:
        """The next state, the reward, the sign, and that state's frame and mask.

        A game that is cut by the horizon ends there, with no further reward.
        """
        (start, mover, steps_left), simulator = state, self._simulator
        simulator.restore(start)
        game = simulator.game
        observation, reward, terminated, truncated, info = game.env.step(game.decode(action))
        if terminated or truncated or steps_left == 1:
            return None, as_number(reward), 0.0, None, None
        player = info["to_play"]
        return (
            (simulator.snapshot(), player, steps_left - 1),
            as_number(reward),
            1.0 if player == mover else -1.0,
            game.encode(observation, player),
            np.array(info.get("action_mask", self._all_legal)),
        )


def _moves_to_remember(simulator: Simulator) -> int:
    """0 unless the game is deterministic, and its snapshots are values that can be looked up."""
    game = simulator.game
    if not draws_no_noise(game.env):
        return 0
    game.reset(seed=0)
    try:
        (start,) = {simulator.capture(game), simulator.capture(game)}
    except TypeError, ValueError:
        return 0
    sizes = len(pickle.dumps(start)), 4 * math.prod(game.spec.frame_shape), game.num_actions
    return _MEMORY_BYTES // (sum(sizes) + _MOVE_BYTES)
