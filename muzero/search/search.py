"""The search: all trees in lockstep, with one call of the model for each simulation."""

import dataclasses
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from common.compiled import compiled, kernel
from common.config import shared_fields
from common.errors import RunError
from common.randomness import draw_weighted, seed_compiled_code
from muzero.search import gumbel, puct, tree

_GUMBEL = -1  # In the place of pUCT's way to scale Q.


class Model(NamedTuple):
    """Two functions of batches. A state is a row of an array, of any shape and type."""

    initial: Callable[[Any], tuple]  # inputs -> states, [B, A] logits, [B] values
    recurrent: Callable[[Any, Any], tuple]  # states, [B] actions -> states, rewards, logits, values


class Result(NamedTuple):
    action: np.ndarray  # [B] the action to play.
    policy: np.ndarray  # [B, A] the policy target.
    value: np.ndarray  # [B] W / M of the root.
    edges: np.ndarray  # [B, S + 1, A] of `tree.EDGE`.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Search:
    """The fields mean what the flags of those names do."""

    search: Literal["puct", "gumbel"] = "puct"
    num_simulations: int = 50
    gamma: float = 0.997
    q_norm: Literal["tree", "siblings", "none"] = "tree"
    known_bounds: tuple[float, ...] | None = None
    dirichlet_alpha: float = 0.25
    dirichlet_fraction: float = 0.25
    max_considered: int = 16
    gumbel_scale: float = 1.0
    random_ties: bool = True  # Otherwise pUCT takes the lowest index.

    @classmethod
    def of(cls, config: Any) -> "Search":
        return cls(**shared_fields(config, cls))

    def __call__(
        self, model: Model, inputs: Any, rng: np.random.Generator, temperature: float = 0.0
    ) -> Result:
        """A `temperature` above 0 is for training: it also turns the root's noise on."""
        roots, logits, values = model.initial(inputs)
        (count, actions), size = logits.shape, self.num_simulations + 1
        noise: Any = np.zeros((count, actions))
        if self.search == "gumbel":
            rule = _GUMBEL
            table = gumbel.required_visits(min(self.max_considered, actions), size - 1)
            if temperature:
                noise = self.gumbel_scale * rng.gumbel(size=noise.shape)
        else:
            rule, table = puct.Q_NORMS.index(self.q_norm), puct.exploration_factors(size - 1)
            if temperature and self.dirichlet_fraction:
                logits = self._with_dirichlet_noise(logits, rng)
            seed_compiled_code(rng)
        nodes = np.empty((count, size), tree.NODE)
        edges = np.empty((count, size, actions), tree.EDGE)
        bounds = np.empty(count, tree.BOUNDS)
        bounds[:] = tuple(self.known_bounds or (np.inf, -np.inf))
        states = np.empty((size, *roots.shape), roots.dtype)
        states[0] = roots
        all_states = states.reshape(-1, *roots.shape[1:])
        parents, chosen = picks = np.empty((2, count), np.intp)
        gamma = float(self.gamma)
        fixed = nodes, edges, bounds, table, noise, picks, gamma, rule, self.random_ties
        _advance(*fixed, 0, values, logits, values)
        for index in range(1, size):
            states[index], *predicted = model.recurrent(all_states.take(parents, axis=0), chosen)
            _advance(*fixed, index, *predicted)
        value = nodes["total"][:, 0] / size
        if not np.isfinite(value.sum() + edges["prior"][:, 0].sum()):
            raise RunError("the model's output is NaN or infinite")
        if self.search == "gumbel":
            return Result(_conclude(nodes, edges, noise), edges["score"][:, 0].copy(), value, edges)
        visits = edges["visits"][:, 0]
        return Result(_sample(visits, temperature, rng), visits / (size - 1), value, edges)

    def _with_dirichlet_noise(self, logits: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        prior = np.exp(logits - logits.max(axis=1, keepdims=True), dtype=np.float64)
        noise = rng.dirichlet([self.dirichlet_alpha] * prior.shape[1], len(prior))
        share = self.dirichlet_fraction
        mixed = (1 - share) * prior / prior.sum(axis=1, keepdims=True) + share * noise
        return np.log(np.maximum(mixed, 1e-300))


def _sample(visits: np.ndarray, temperature: float, rng: np.random.Generator) -> np.ndarray:
    """In proportion to N^(1 / temperature)."""
    if not temperature:
        return visits.argmax(axis=1)
    weights = (visits / visits.max(axis=1, keepdims=True)) ** (1 / temperature)
    return np.array([draw_weighted(row, rng) for row in weights.tolist()])


@kernel
def _advance(
    nodes: np.ndarray,
    edges: np.ndarray,
    bounds: np.ndarray,
    table: np.ndarray,
    noise: np.ndarray,
    picks: np.ndarray,
    gamma: float,
    rule: int,
    toss: bool,
    index: int,
    rewards: np.ndarray,
    logits: np.ndarray,
    values: np.ndarray,
) -> None:
    """In each tree: makes node `index`, backs it up, and descends to the next edge to expand.

    `picks` gets the place of that edge's parent among all states, and its action.
    """
    for b in range(len(nodes)):
        own_nodes, own_edges = nodes[b], edges[b]
        own_nodes[index]["reward"] = rewards[b]
        tree.create(own_nodes, own_edges, index, logits[b], values[b])
        tree.back_up(own_nodes, own_edges, bounds[b], index, gamma)
        if index + 1 == len(own_nodes):
            continue
        parent = 0
        while True:
            node, options = own_nodes[parent], own_edges[parent]
            if rule != _GUMBEL:
                action = puct.select(
                    options, node, bounds[b], table[int(node["visits"])], rule, toss
                )
            elif parent:
                action = gumbel.select_below_root(options, node)
            else:
                action = gumbel.select_at_root(options, node, noise[b], table[index])
            if not options[action]["child"]:
                break
            parent = options[action]["child"]
        own_nodes[index + 1]["parent"], own_nodes[index + 1]["action"] = parent, action
        picks[0, b], picks[1, b] = parent * len(nodes) + b, action


@compiled
def _conclude(nodes: np.ndarray, edges: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Gumbel search's actions. It leaves pi' in the roots' scores."""
    actions = np.empty(len(nodes), np.intp)
    for b in range(len(nodes)):
        options, root = edges[b, 0], nodes[b, 0]
        most = max([options[action]["visits"] for action in range(len(options))])
        actions[b] = gumbel.select_at_root(options, root, noise[b], most)
        gumbel.score_improved_policy(options, root)
    return actions
