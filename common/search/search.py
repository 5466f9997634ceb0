"""The search: all trees in lockstep, with one call of the model for each simulation."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.random import Generator

from common.errors import RunError
from common.flags.settings import shared_fields
from common.randomness import draw_weighted, seed_compiled_code
from common.search import gumbel, puct, tree


class Model(NamedTuple):
    """Two functions of batches. A state is a row of an array, of any shape and type.

    A logit of -inf makes an action illegal. For a game of two players, a reward is the mover's and
    a value is that of the player to move, and `recurrent` adds a fifth result, the [B] signs: 1 if
    the mover moves again, -1 if the other player does, and 0 if the game is over.
    """

    initial: Callable[[Any], tuple]  # inputs -> states, [B, A] logits, [B] values
    recurrent: Callable[[Any, Any], tuple]  # states, [B] actions -> states, rewards, logits, values


class Result(NamedTuple):
    action: np.ndarray  # [B] the action to play.
    policy: np.ndarray  # [B, A] the policy target.
    value: np.ndarray  # [B] the mean return of the root.
    edges: np.ndarray  # [B, S + 1, A] of `tree.EDGE`.

    def self_play_actions(self, is_opening: Sequence[bool]) -> list[int]:
        """The sampled action in a game's opening, and after it the policy target's best."""
        return np.where(is_opening, self.action, self.policy.argmax(axis=1)).tolist()


@dataclasses.dataclass(frozen=True, kw_only=True)
class Search:
    """Each field means what the flag of that name means in `muzero.main`."""

    search: Literal["puct", "gumbel"] = "puct"
    num_simulations: int = 50
    gamma: float = 0.997
    q_norm: Literal["tree", "siblings", "none"] = "tree"
    known_bounds: tuple[float, ...] | None = None
    dirichlet_alpha: float = 0.25
    dirichlet_fraction: float = 0.25
    max_considered: int = 16
    gumbel_scale: float = 1.0
    players: int = 1  # With 2, Gumbel search too scales Q by the known bounds.
    c: float = 1.25  # pUCT's c1.
    random_ties: bool = True  # Otherwise pUCT takes the lowest index.

    @classmethod
    def of(cls, config: Any, **others: Any) -> Search:
        return cls(**shared_fields(config, cls) | others)

    def __call__(
        self, model: Model, inputs: Any, rng: Generator, temperature: float = 0.0, mask: Any = None
    ) -> Result:
        """Searches one tree for each of the B inputs.

        A `temperature` above 0 is for training: it also turns the root's noise on. `mask` is
        [B, A], and nonzero for each action that is legal at the root.
        """
        states, logits, values = model.initial(inputs)
        if mask is not None:
            if np.shape(mask) != logits.shape or not np.any(mask, axis=1).all():
                raise RunError(f"a mask needs shape {logits.shape} and a legal action in each row")
            logits = np.where(mask, logits, -np.inf)
        search = self._gumbel if self.search == "gumbel" else self._puct
        return search(model, (states, logits, values), rng, temperature)

    def _puct(self, model: Model, roots: tuple, rng: Generator, temperature: float) -> Result:
        """Mixes Dirichlet noise into the root's prior, and plays and trains by visit counts."""
        states, logits, values = roots
        if temperature and (share := self.dirichlet_fraction):
            legal, alpha = logits != -np.inf, self.dirichlet_alpha
            if legal.all():
                noise = rng.dirichlet([alpha] * legal.shape[1], len(legal))
            else:
                noise = np.array([rng.dirichlet(alpha * row) for row in legal])
            prior = np.exp(logits - logits.max(axis=1, keepdims=True), dtype=np.float64)
            mixed = (1 - share) * prior / prior.sum(axis=1, keepdims=True) + share * noise
            roots = states, np.where(legal, np.log(np.maximum(mixed, 1e-300)), -np.inf), values
        seed_compiled_code(rng)
        factors = puct.exploration_factors(self.num_simulations, self.c)
        settings = factors, puct.Q_NORMS.index(self.q_norm), self.random_ties
        (_, edges, _, _), value = self._grow(puct.advance, settings, model, roots)
        visits = edges["visits"][:, 0]
        policy = visits / self.num_simulations
        return Result(_sample(visits, temperature, rng), policy, value, edges)

    def _gumbel(self, model: Model, roots: tuple, rng: Generator, temperature: float) -> Result:
        """Plays the action that wins the sequential halving, and trains on the improved policy."""
        legal = roots[1] != -np.inf
        shape, action = legal.shape, np.empty(len(legal), np.intp)
        noise = self.gumbel_scale * rng.gumbel(size=shape) if temperature else np.zeros(shape)
        considered = np.minimum(legal.sum(axis=1), self.max_considered).tolist()
        required = np.array([gumbel.required_visits(m, self.num_simulations) for m in considered])
        span = float(np.ptp(self.known_bounds)) if self.players == 2 and self.known_bounds else 0.0
        trees, value = self._grow(gumbel.advance, (noise, required, span), model, roots)
        gumbel.conclude(trees, span, noise, action)
        return Result(action, trees[1]["score"][:, 0].copy(), value, trees[1])

    def _grow(self, advance: Callable, settings: tuple, model: Model, roots: tuple) -> tuple:
        """Runs all simulations under one rule. Returns the trees and the roots' [B] values."""
        root_states, logits, values = roots
        (count, actions), size, gamma = logits.shape, self.num_simulations + 1, float(self.gamma)
        nodes = np.empty((count, size), tree.NODE)
        edges = np.empty((count, size, actions), tree.EDGE)
        bounds = np.empty(count, tree.BOUNDS)
        bounds[:] = tuple(self.known_bounds or (np.inf, -np.inf))
        states = np.empty((size, *root_states.shape), root_states.dtype)
        states[0], all_states = root_states, states.reshape(-1, *states.shape[2:])
        parents, chosen = next_edges = np.empty((2, count), np.intp)
        trees = nodes, edges, bounds, next_edges
        one_player = np.ones(count, np.float32)
        # No edge leads to a root, so its reward and its sign are never read.
        advance(settings, trees, gamma, 0, (values, logits, values, one_player))
        for index in range(1, size):
            outputs = model.recurrent(all_states.take(parents, axis=0), chosen)
            states[index] = outputs[0]
            advance(settings, trees, gamma, index, (*outputs, one_player)[1:5])
        value = nodes["total"][:, 0] / size
        if not np.isfinite(value.sum() + edges["prior"][:, 0].sum()):
            raise RunError("the model's output is NaN or infinite")
        return trees, value


def _sample(visits: np.ndarray, temperature: float, rng: Generator) -> np.ndarray:
    """Draws [B] actions in proportion to the [B, A] visits to the power of 1 / temperature."""
    if not temperature:
        return visits.argmax(axis=1)
    weights = (visits / visits.max(axis=1, keepdims=True)) ** (1 / temperature)
    return np.array([draw_weighted(row, rng) for row in weights.tolist()])
