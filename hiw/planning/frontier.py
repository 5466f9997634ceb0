"""The frontier planner: a beam search whose deepest layer runs ahead of the executed steps.

It is ours, and not the paper's. docs/frontier.md explains it.
"""

import collections
import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from common.randomness import draw_index
from hiw.planning.action_order import ActionOrder, is_passive
from hiw.planning.novelty_counts import Counts, Visits
from hiw.planning.tree import Node, Tree

# The size of a layer.
LEAD = 150  # At this lead a layer takes a step's whole budget, and the lead stops growing.
NARROWEST, WIDEST = 0.15, 2.0  # A layer's calls, as shares of that budget.
CALLS_PER_NODE = 3.0
GUIDED, LEAST_GUIDED = 0.25, 4  # The share of the beam that the network chooses, and its least.
WAITING = 0.25  # The share kept for nodes that no action could have prevented.
PATIENCE = 250  # Layers without a reward, after which the network loses its share.
LIKELIHOOD_FADE = 0.9
REMEMBERED = 0.6  # The share of the largest tree that the newest nodes keep, to go back to.

# Going back. The k-th try at one place starts 2**k layers before it.
LIFE_TRIES, COST_TRIES = 6, 4  # Before a lost life is accepted; and a negative reward.
MOST_FAILURES = 20  # At all places together, before the deepest is passed.
SAME_PLACE = 3  # Layers.
RARE_COST = 8  # Negative rewards that are fewer layers apart are the game's running costs.


class Standing(NamedTuple):
    """What the path to a node has brought. The greater standing is the better."""

    lives: int  # Minus the number that were lost.
    score: float


class Record(NamedTuple):
    standing: Standing
    rewards: int  # How many were positive. A state that is reached with more is new again.
    rewarded_at: int  # The depth of the last reward, of either sign.
    likelihood: float  # Of the last actions, under the policy: a fading sum of logarithms.


@dataclasses.dataclass
class Struggle:
    """The attempts to avoid a setback: a lost life, a negative reward or the end of the game."""

    depth: int = 0  # Where they have been failing of late.
    tries: int = 0  # At that depth.
    failures: int = 0  # At any depth.


def ending_rank(score: float, end: Node) -> tuple[float, int]:
    """Of equal scores, a win is better early, and any other end is better late."""
    return score, -end.depth if end.reward > 0 else end.depth


class Frontier:
    """At each step: `plan`, execute the first of `planned`, and `take_step`.

    Every node needs a `sight`. If it has a `policy` and a `value`, they guide the search.
    `advise` may set those two in new nodes, which it is given about a layer at a time.
    """

    def __init__(
        self,
        tree: Tree,
        num_actions: int,
        budget: int,
        rng: np.random.Generator,
        advise: Callable[[Sequence[Node]], None] = lambda nodes: None,
    ) -> None:
        self._tree, self._budget, self._rng, self._advise = tree, budget, rng, advise
        self._counts, self._visits = Counts(), Visits()
        self._order = ActionOrder(num_actions, rng)
        self._restart()

    def _restart(self) -> None:
        root = self._tree.root
        self._records = {root: Record(Standing(0, 0.0), 0, root.depth, 0.0)}
        self._visits.clear()
        self._depth, self._calls_left = root.depth, self._layer_calls(root)
        self.beam = [root]  # The nodes that are being expanded, the best first.
        self._turns = collections.deque(self.beam)
        self._born: list[Node] = []  # Their children so far.
        self._ending: Node | None = None  # The best end of the game that was found.
        self._struggle = Struggle()
        self._fallback: list[Node] = []  # The layer to go on from if the struggle is given up.
        self._accepted = root.depth  # The depth of the last setback that was accepted.

    @property
    def lead(self) -> int:
        """How many steps the beam is ahead of the root."""
        return max(self._depth - self._tree.root.depth, 0)

    def plan(self) -> None:
        """Grows the tree until it is stopped, or has no action left to try."""
        tree = self._tree
        while not tree.stopped:
            if self._turns and self._calls_left:
                first_new = len(tree.nodes)
                while self._turns and self._calls_left and not tree.stopped:
                    self._give_turn(self._turns.popleft())
                self._advise(tree.nodes[first_new:])
            elif not self._next_layer():
                self.beam, self._born = [], []
                return

    def planned(self) -> list[Node]:
        """The path to follow, from a child of the root on."""
        return self._goal().lineage()

    def take_step(self, root: Node, keep_subtree: bool = True) -> None:
        """Moves the root to a child, or to a new node if the game did not follow the plan."""
        tree, was_planned = self._tree, root in self._records
        tree.reroot(root, keep_subtree)
        if not (was_planned and keep_subtree):
            self._restart()
            return
        newest = tree.nodes[max(len(tree.nodes) - self._remembered(), 0) :]
        self._forget_all_but(
            [*newest, *self.beam, *self._born, *self._fallback, self._ending or root]
        )

    def _remembered(self) -> int:
        """How many of the newest nodes are kept, to go back to."""
        return int(min(REMEMBERED * self._tree.max_size, len(self._tree.nodes)))

    def _forget_all_but(self, wanted: Sequence[Node]) -> None:
        tree = self._tree
        tree.forget_all_but(wanted)
        records = self._records = {node: self._records[node] for node in tree.nodes}
        self.beam, self._born, self._fallback, turns = (
            [node for node in nodes if node in records]
            for nodes in (self.beam, self._born, self._fallback, self._turns)
        )
        self._turns = collections.deque(turns)
        if self._ending not in records:
            endings = (node for node in tree.nodes if node.terminal)
            self._ending = max(endings, key=self._ending_rank, default=None)

    def _goal(self) -> Node:
        """The best node of the frontier, unless an end of the game is better."""
        root, ending = self._tree.root, self._ending
        if ending and not self.beam:
            return ending
        for nodes in (self.beam, self._born, root.children.values()):
            if live := [node for node in nodes if node is not root and not node.terminal]:
                break
        else:
            return ending or root
        leader = max(live, key=self._standing)
        if ending is None:
            return leader
        is_catching_up = self._struggle.tries and leader.depth < ending.depth
        return (
            ending if is_catching_up or self._standing(ending) > self._standing(leader) else leader
        )

    # Going forward.

    def _give_turn(self, parent: Node) -> None:
        """Tries one more action. The node then queues again, unless it is in a cut scene."""
        action = self._order.choose(parent, self._untried(parent), may_skip=bool(self._born))
        if action is None:
            return
        self._expand(parent, action)
        if not (is_passive(parent) and is_passive(parent.parent)):
            self._turns.append(parent)

    def _expand(self, parent: Node, action: int) -> None:
        self._calls_left -= 1
        self._born.append(child := self._tree.expand(parent, action))
        self._record(child)
        if child.terminal:
            self._ending = max(self._ending or child, child, key=self._ending_rank)

    def _next_layer(self) -> bool:
        """Goes on from the new children, or goes back. False if there is nothing left to try."""
        self._order.learn(self.beam)
        layer = self._survivors(self._born)
        tries = self._tries_to_avoid(layer[0]) if layer else LIFE_TRIES
        if tries:
            return self._meet_setback(layer, tries)
        depth = layer[0].depth
        if layer[0].reward < 0:
            self._accepted = depth
        hardest = max(self._struggle.depth, self._fallback[0].depth if self._fallback else 0)
        if depth > hardest + SAME_PLACE:
            self._struggle, self._fallback = Struggle(), []
        self._open(self._unvisited(layer))
        return True

    def _survivors(self, nodes: Sequence[Node]) -> list[Node]:
        """Those with the most lives, best first, and of those that look alike only the best."""
        live = sorted((n for n in nodes if not n.terminal), key=self._standing, reverse=True)
        distinct: dict[int, Node] = {}
        for node in live:
            if self._standing(node).lives == self._standing(live[0]).lives:
                distinct.setdefault(node.sight.look, node)
        return list(distinct.values())

    def _unvisited(self, layer: list[Node]) -> list[Node]:
        """Drops the states that were reached as early before, unless the best are all such."""
        is_new = self._visits.is_new
        new = [n for n in layer if is_new(self._state(n), n.depth) or is_passive(n.parent)]
        if new and self._standing(new[0]) == self._standing(layer[0]):
            return new
        self._visits.clear()
        return layer

    def _open(self, layer: list[Node]) -> None:
        """Chooses the beam from a layer."""
        self._depth = layer[0].depth
        self._calls_left = self._layer_calls(layer[0])
        width = math.ceil(self._calls_left / CALLS_PER_NODE)
        layer = [layer[i] for i in self._rng.permutation(len(layer))]  # Ties fall at random.
        first = self._advised(layer)[: max(math.ceil(GUIDED * width), LEAST_GUIDED)]
        first += self._waiting(layer)[: int(WAITING * width)]
        first = list(dict.fromkeys(first))[: width - 1]  # A place is left for the best standing.
        standings, is_wary = list(map(self._standing, layer)), self._struggle.tries > 1
        chosen = self._counts.choose(layer, standings, first, width, is_wary)
        for node in chosen:
            if node.sight.is_whole:
                self._visits.add(self._state(node), node.depth)
        self.beam = sorted(chosen, key=self._standing, reverse=True)
        self._turns, self._born = collections.deque(self.beam), []

    def _layer_calls(self, node: Node) -> int:
        """The calls that the layer of `node` may take."""
        share = min(self._layer_share(node), WIDEST)
        return math.ceil(min(share * self._budget, self._tree.max_size / 10))

    def _layer_share(self, node: Node) -> float:
        """The shorter the lead, the cheaper a layer, and the faster the lead grows."""
        lead = max(node.depth - self._tree.root.depth, 0)
        return NARROWEST + (1 - NARROWEST) * math.sqrt(lead / LEAD)

    def _advised(self, layer: list[Node]) -> list[Node]:
        """In turn, the best by score plus value, and the likeliest under the policy."""
        records = self._records
        layer = [n for n in layer if n.policy and n.depth < records[n].rewarded_at + PATIENCE]
        likeliest = sorted(layer, key=lambda node: -records[node].likelihood)
        richest = sorted(likeliest, key=lambda node: -records[node].standing.score - node.value)
        return list(dict.fromkeys(n for pair in zip(richest, likeliest, strict=True) for n in pair))

    def _waiting(self, layer: list[Node]) -> list[Node]:
        """A jump or a pause may show nothing new until it is over. Frozen pictures come first."""
        moves = {
            n: n.sight.look != p.sight.look for n in layer if (p := n.parent) and is_passive(p)
        }
        return sorted(moves, key=lambda node: (moves[node], -self._standing(node).score))

    # Going back.

    def _tries_to_avoid(self, best: Node) -> int:
        """How often to go back before this is accepted as the best node of its layer."""
        now = self._standing(best)
        before = max(map(self._standing, self.beam), default=now)
        if now.lives < before.lives:
            return LIFE_TRIES
        is_rare = best.depth >= self._accepted + RARE_COST
        return COST_TRIES if best.reward < 0 and now.score < before.score and is_rare else 0

    def _meet_setback(self, layer: list[Node], tries: int) -> bool:
        """Goes back, twice as far each time, for as long as `tries` and the lead allow."""
        struggle, now = self._struggle, self._tree.root.depth
        if layer and (not self._fallback or layer[0].depth >= self._fallback[0].depth):
            self._fallback = layer
        if not struggle.tries or abs(self._depth + 1 - struggle.depth) > SAME_PLACE:
            struggle.depth, struggle.tries = self._depth + 1, 0
        struggle.tries += 1
        struggle.failures += 1
        depth = struggle.depth - 2 ** min(struggle.tries, 30) - 1
        if not self._fallback:  # The game ends here, so there is nothing to lose by trying on.
            if depth < now:
                depth = now + draw_index(max(struggle.depth - now, 1), self._rng)
            return self._go_back(depth)
        may_try = struggle.tries <= tries and struggle.failures <= MOST_FAILURES
        if may_try and depth > max(self._accepted, now + 4) and self._go_back(depth):
            return True
        layer, self._fallback, self._struggle = self._fallback, [], Struggle()
        self._accepted = layer[0].depth
        self._open(layer)
        return True

    def _go_back(self, depth: int) -> bool:
        """Opens the layer nearest to `depth` that has untried actions, if there is one."""
        layers = collections.defaultdict(list)
        for node in self._tree.nodes:
            layers[node.depth].append(node)
        for nearest in sorted(layers, key=lambda d: (d > depth, abs(d - depth))):
            if layer := [node for node in self._survivors(layers[nearest]) if self._untried(node)]:
                self._open(layer)
                return True
        return False

    # What is known of a node.

    def _record(self, node: Node) -> None:
        assert node.parent is not None
        (lives, score), rewards, rewarded_at, likelihood = self._records[node.parent]
        if policy := node.parent.policy:
            likelihood = LIKELIHOOD_FADE * likelihood + math.log(policy[node.action] + 0.01)
        standing = Standing(lives - node.sight.lost_life, score + node.reward)
        rewards, rewarded_at = (
            rewards + (node.reward > 0),
            node.depth if node.reward else rewarded_at,
        )
        self._records[node] = Record(standing, rewards, rewarded_at, likelihood)

    def _standing(self, node: Node) -> Standing:
        return self._records[node].standing

    def _state(self, node: Node) -> int:
        return node.sight.look + (self._records[node].rewards << 32)

    def _ending_rank(self, node: Node) -> tuple[float, int]:
        return ending_rank(self._standing(node).score, node)

    def _untried(self, node: Node) -> list[int]:
        return [a for a in self._tree.domain.actions(node) if a not in node.children]

    def get_state(self) -> dict[str, Any]:
        ending = [self._ending] if self._ending else []
        lists = self.beam, self._turns, self._born, self._fallback, ending
        return {
            "tree": self._tree.get_state(),
            "root": self._records[self._tree.root],
            "lists": [[node.index for node in nodes] for nodes in lists],
            "counters": (self._depth, self._calls_left, self._accepted),
            "struggle": dataclasses.asdict(self._struggle),
            "tables": [table.get_state() for table in (self._counts, self._visits, self._order)],
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        """The tree must be a bare root, in the saved root's state."""
        tree = self._tree
        tree.set_state(state["tree"])
        standing, *rest = state["root"]
        self._records = {tree.root: Record(Standing(*standing), *rest)}
        for node in tree.nodes[1:]:
            self._record(node)
        by_index = {node.index: node for node in tree.nodes}
        lists = [[by_index[index] for index in indices] for indices in state["lists"]]
        self.beam, turns, self._born, self._fallback, ending = lists
        self._turns, self._ending = collections.deque(turns), next(iter(ending), None)
        self._depth, self._calls_left, self._accepted = state["counters"]
        self._struggle = Struggle(**state["struggle"])
        counts, visits, order = state["tables"]
        self._counts.set_state(counts)
        self._visits.set_state(visits)
        self._order.set_state(order)
