"""One episode of online planning: plan, back up, store the target, act."""

import functools
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from common.randomness import draw_weighted
from common.run.metrics import Row
from hiw import decision
from hiw.config import Config
from hiw.planning.atoms import pack_atoms, unpack_atoms
from hiw.planning.planner import PlannerOptions
from hiw.planning.planners import PLANNERS
from hiw.planning.tree import Node, Tree
from hiw.planning.two_level import Search
from hiw.world import World


class Streams(NamedTuple):
    reset: np.random.Generator
    low_level: np.random.Generator
    high_level: np.random.Generator
    action: np.random.Generator


class Start(NamedTuple):
    """What is settled when an episode begins."""

    seed: int
    warm_up: bool
    two_levels: bool
    least_score: float | None = None  # The frontier planner refines a route that scores so much.


class Move(NamedTuple):
    """An executed step. With the episode's seed, the moves are enough to replay it."""

    action: int
    node_index: int  # Seeded the simulator's noise.
    target: list[float]


class Episode:
    def __init__(self, config: Config, world: World, streams: Streams, start: Start) -> None:
        self._config, self._world, self._streams = config, world, streams
        self.start = start
        self._value_use: decision.ValueUse = "none"
        if config.use_value and (config.use_value_at_init or not start.warm_up):
            inner: decision.ValueUse = "all" if config.value_at_expanded_nodes else "open"
            self._value_use = inner if config.use_value_all_nodes else "leaves"
        guided = config.guide_plan_network_policy and not start.warm_up
        root = world.reset(start.seed, guided, start.two_levels)
        self.tree = Tree(world, root, config.max_tree_size or np.inf)
        self.search = self._make_search()
        self.moves: list[Move] = []
        self._frames: list[np.ndarray] = []
        self._rewards: list[tuple[float, bool]] = []  # And whether the search stops there.
        self.score = 0.0
        self._was_foreseen = True  # Whether the game has done what the search found, at every step.
        self._abstract_states: set[int] = set()
        self._notes: Row = {"value_init_state": root.value} if config.compute_value else {}

    @property
    def over(self) -> bool:
        return self.tree.root.state.over

    @property
    def was_rewarded(self) -> bool:
        return any(reward > 0 for reward, _ in self._rewards)

    @property
    def beam(self) -> Sequence[Node]:
        """The nodes that run ahead, for videos. The paper's planners have none."""
        return ()

    def plan(self) -> Row:
        """Grows the tree by one step's budget. Returns statistics."""
        tree = self.tree
        began, created, self._cached = time.perf_counter(), tree.created, len(tree.nodes)
        tree.allow(self._config.interactions_budget)
        self.search.plan()
        return self._note_plan() | {
            "interactions_per_step": tree.created - created,
            "generated_nodes": len(tree.nodes) - self._cached,
            "nodes_after_plan": len(tree.nodes),
            "time_plan": time.perf_counter() - began,
        }

    def act(self) -> Row:
        """Backs up the planned tree, stores the target, and takes a step. Returns statistics."""
        tree = self.tree
        began, planned = time.perf_counter(), len(tree.nodes)
        action, target = self._decide()
        self._execute(Move(action, tree.root.children[action].index, target.tolist()))
        return {
            "nodes_after_execution": len(tree.nodes),
            "discarded_nodes": planned - len(tree.nodes),
            "delta_nodes": len(tree.nodes) - self._cached,
            "time_execute_action": time.perf_counter() - began,
        }

    def lesson(self) -> dict[str, Any] | None:
        """Experience that is ready before the episode ends. The paper's returns never are."""
        return None

    def _make_search(self) -> Any:
        return _make_search(self._config, self.tree, self._streams, self.start.two_levels)

    def _decide(self) -> tuple[int, np.ndarray]:
        """The action to execute, and the target policy."""
        config, tree = self._config, self.tree
        backup = decision.back_up(
            tree, self._world.num_actions, config.discount_factor, self._value_use
        )
        untried_value = np.full(self._world.num_actions, -np.inf)
        if self._value_use in ("open", "all"):
            untried_value[self._world.actions(tree.root)] = tree.root.value
        target = decision.target_policy(backup, config.target_policy_temp, untried_value)
        policy = decision.execution_policy(
            backup, config.tree_policy_temp, config.tree_policy_counts_temp
        )
        return draw_weighted(policy.tolist(), self._streams.action), target

    def experience(self) -> dict[str, Any]:
        """(o_t, target_t, G_t) for each step of the finished episode, and its statistics."""
        returns = self._returns(0, 0.0)
        stats = {"episode_return": self.score, "episode_length": len(self.moves)}
        stats = {**self.tree.root.state.numbers, **stats, **self._notes}
        if self._config.compute_value:
            stats["return_init_state"] = returns[0]
            stats["value_init_state_error"] = abs(returns[0] - stats["value_init_state"])
        return {
            "frames": np.stack(self._frames),
            "targets": np.array([move.target for move in self.moves], np.float32),
            "returns": np.array(returns),
            "stats": stats,
        }

    def _returns(self, first: int, future: float) -> list[float]:
        """G_t from step `first` on, given the return that follows the last executed step."""
        returns = []
        for reward, terminal in reversed(self._rewards[first:]):
            future = reward + (0.0 if terminal else self._config.discount_factor * future)
            returns.append(future)
        return returns[::-1]

    def _execute(self, move: Move) -> None:
        root = self.tree.root
        new_root = self._world.execute(root, move.action)
        self._was_foreseen &= new_root.parent is root
        self.moves.append(move)
        self._frames.append(root.state.frames[-1])
        self._rewards.append((new_root.reward, new_root.terminal))
        self.score += new_root.state.score
        new_root.terminal = new_root.state.over  # Play goes on after a lost life.
        self.search.take_step(new_root, self._config.cache_subtree)

    def _note_plan(self) -> Row:
        """Statistics of the planned tree."""
        if self._config.debug:
            found = self._notes.get("reward_found") or any(n.reward > 0 for n in self.tree.nodes)
            self._notes["reward_found"] = int(found)
            self._notes["actions_explored"] = len(self.tree.root.children)
        if not self.start.two_levels:
            return {}
        regions = self.search.nodes
        in_tree = {region.features for region in regions}
        self._abstract_states |= in_tree
        return {
            "n_abstract_states_so_far": len(self._abstract_states),
            "n_abstract_states_in_tree": len(in_tree),
            "n_abstract_nodes_in_tree": len(regions),
            "avg_nodes_per_abstract_node": sum(len(r.nodes) for r in regions) / len(regions),
        }

    def get_state(self) -> dict[str, Any]:
        """Holds no snapshot: any game's states can be had again from its seed and actions."""
        return {
            "moves": self.moves,
            "frame": self.tree.root.state.frames[-1],
            "search": self.search.get_state(),
            "abstract_states": pack_atoms(sorted(self._abstract_states)),
            "notes": self._notes,
            "own_atoms": {flag: own.get_state() for flag, own in self._world.own_features.items()},
        }

    def set_state(self, state: Mapping[str, Any]) -> bool:
        """Replays a saved episode in a new one of its seed. False if the game does not repeat."""
        for flag, own in self._world.own_features.items():
            own.set_state(state["own_atoms"][flag])
        for move in map(Move._make, state["moves"]):
            self.tree.created = move.node_index
            self.tree.expand(self.tree.root, move.action)
            self._execute(move)
            if self.over:
                return False
        if not np.array_equal(self.tree.root.state.frames[-1], state["frame"]):
            return False
        self.search.set_state(state["search"])
        self._abstract_states = set(unpack_atoms(state["abstract_states"]))
        self._notes = state["notes"]
        return True


def _make_search(config: Config, tree: Tree, streams: Streams, two_levels: bool) -> Search:
    options = functools.partial(
        PlannerOptions,
        ignore_cached_nodes=config.ignore_cached_nodes,
        ensure_same_init=config.RIW_ensure_same_init,
        count_temperature=config.countbasedRIW_temp,
    )
    make_low = functools.partial(
        PLANNERS[config.low_level_planner], options(config.low_level_width)
    )
    high = None
    if two_levels:
        high_options = options(config.high_level_width)
        high = PLANNERS[config.high_level_planner](high_options, streams.high_level)
    return Search(tree, make_low, high, streams.low_level)
