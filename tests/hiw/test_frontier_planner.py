"""The frontier planner, on small games whose best play is known, and with no network."""

import functools
import itertools

import numpy as np
import pytest

from common.errors import UsageError
from common.run import checkpoint
from hiw.planning.action_order import ActionOrder
from hiw.planning.frontier import Frontier
from hiw.planning.novelty_counts import Counts
from hiw.planning.standalone import Level, plan
from hiw.planning.tree import Node, Sight, Tree


class Toy:
    """`rule(x, action)` gives (x, reward, lost a life, the end). Every x is its own atom."""

    def __init__(self, rule, num_actions, horizon, legal=None, atoms=None):
        self.rule, self.num_actions, self.horizon = rule, num_actions, horizon
        self.legal, self.atoms = legal, atoms or (lambda x: [x])
        self.calls, self.advise = [], lambda node: None

    def actions(self, node):
        return self.legal(node.state) if self.legal else range(self.num_actions)

    def successor(self, node, action, index):
        assert action in self.actions(node) and not node.terminal
        self.calls.append(action)
        x, reward, lost, end = self.rule(node.state, action)
        return self.node(x, reward, lost, end or node.depth + 1 >= self.horizon)

    def node(self, x, reward=0.0, lost=False, end=False):
        node = Node(x, reward, end)
        node.sight = Sight(np.array(self.atoms(x), np.int32), x, True, lost)
        self.advise(node)
        return node


class Play:
    def __init__(self, toy, budget, seed=0, max_size=5000, start=0):
        self.tree, self.budget = Tree(toy, toy.node(start), max_size), budget
        self.rng = np.random.default_rng(seed)
        self.search = Frontier(self.tree, toy.num_actions, budget, self.rng)
        self.executed = []

    def __iter__(self):
        """Stops after each step's planning."""
        while not self.tree.root.terminal:
            self.tree.allow(self.budget)
            self.search.plan()
            yield
            self.executed.append(self.search.planned()[0])
            self.search.take_step(self.executed[-1])

    def total(self):
        list(self)
        return sum(node.reward for node in self.executed)


def assert_resumes(make_play, seed, path):
    """A search that is carried through a file at every step executes what an unbroken one does."""
    whole = make_play(seed=seed)
    whole.total()
    play, executed = make_play(seed=seed), []
    while not play.tree.root.terminal:
        next(iter(play))
        checkpoint.write(path, play.search.get_state())
        old, play = play, make_play(start=play.tree.root.state)
        for name in ("depth", "reward", "action"):
            setattr(play.tree.root, name, getattr(old.tree.root, name))
        play.rng.bit_generator.state = old.rng.bit_generator.state
        play.search.set_state(checkpoint.read(path))
        executed.append(play.search.planned()[0])
        play.search.take_step(executed[-1])
    assert [node.index for node in executed] == [node.index for node in whole.executed]


def random_toy(seed, horizon, states=40):
    """With costs, lost lives, ends, and one to four legal actions in a state."""
    rng = np.random.default_rng(seed)
    columns = (
        rng.integers(states, size=(states, 4)),
        rng.integers(-3, 4, size=(states, 4)) * (rng.random((states, 4)) < 0.4),
        rng.random((states, 4)) < 0.2 * (horizon > 10),
        rng.random((states, 4)) < 0.05,
    )
    legal = [sorted(rng.permutation(4)[: rng.integers(1, 5)].tolist()) for _ in range(states)]
    return Toy(lambda x, a: [c[x, a].item() for c in columns], 4, horizon, legal.__getitem__)


@pytest.mark.parametrize("seed", range(20))
def test_a_small_game_is_played_as_well_as_dynamic_programming_plays_it(seed):
    toy = random_toy(seed, horizon=6)

    @functools.cache
    def best(x, steps):
        results = [toy.rule(x, action) for action in toy.legal(x)]
        return max(r + (0 if end or steps == 1 else best(y, steps - 1)) for y, r, _, end in results)

    assert Play(toy, budget=3000, seed=seed).total() == best(0, 6)


@pytest.mark.parametrize(("budget", "max_size"), [(1, 5000), (2, 2), (7, 30), (30, 200)])
@pytest.mark.parametrize("seed", range(6))
def test_the_budget_and_the_size_of_the_tree_hold_at_every_step(seed, budget, max_size):
    toy = random_toy(seed, horizon=80)
    play, calls = Play(toy, budget, seed, max_size), 0
    for _ in play:
        assert len(toy.calls) - calls <= budget
        calls, nodes = len(toy.calls), play.tree.nodes
        assert calls == play.tree.created - 1 and len(nodes) <= max_size
        assert {child for node in nodes for child in node.children.values()} == set(nodes[1:])
    x = 0
    for node in play.executed:  # One unbroken game.
        x, reward, _, _ = toy.rule(x, node.action)
        assert (x, reward) == (node.state, node.reward)


@pytest.mark.parametrize("seed", range(8))
def test_a_saved_search_goes_on_as_if_it_had_not_been_stopped(seed, tmp_path):
    toy = random_toy(seed, horizon=60)
    toy.advise = lambda node: setattr(
        node, "policy", np.roll([0.7, 0.1, 0.1, 0.1], node.state).tolist()
    )
    assert_resumes(functools.partial(Play, toy, 12, max_size=100), seed, tmp_path / "state")


@pytest.mark.parametrize("harm", [(0, True, False), (-5, False, False), (-5, False, True)])
def test_the_lead_undoes_a_mistake_that_shows_only_twelve_steps_later(harm):
    """Action 0 at step 60 pays 1, and dooms the player. So narrow a beam loses the other paths."""

    def rule(x, action):
        t, doomed, _ = np.unravel_index(x, (200, 2, 3))
        is_bait, is_due = t == 60 and action == 0, t == 72 and doomed
        y = np.ravel_multi_index((t + 1, is_bait or (doomed and not is_due), action), (200, 2, 3))
        return (int(y), *harm) if is_due else (int(y), int(is_bait), False, False)

    play = Play(Toy(rule, 3, horizon=100), budget=8)
    assert play.total() == 0 and len(play.executed) == 100
    assert not any(node.sight.lost_life for node in play.executed)


def test_a_loss_that_nothing_avoids_is_accepted():
    toy = Toy(lambda x, a: (x // 3 * 3 + 3 + a, a, x // 3 == 50, False), 3, horizon=80)
    play = Play(toy, budget=20)
    assert play.total() >= 2 * 75  # Action 2 pays most.
    assert sum(node.sight.lost_life for node in play.executed) == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_pause_that_shows_nothing_new_is_waited_out(seed):
    """Action 0 of the first state blanks the picture for 8 steps. All else is ever new."""

    def rule(x, action):
        if 0 < x < 10 or (x, action) == (0, 0):
            return x + 1, int(x == 8), False, x == 8
        return 10 + (31 * x + 977 * action) % 100_003, 0, False, False

    toy = Toy(rule, 4, horizon=12, atoms=lambda x: [x] if x >= 10 else [])
    play = Play(toy, budget=100, seed=seed)
    play.tree.allow(400)
    play.search.plan()
    assert sum(node.reward for node in play.search.planned()) == 1


@pytest.mark.parametrize("advice", ["policy", "value"])
def test_either_head_of_a_network_opens_a_lock_that_blind_search_cannot(advice):
    code = np.random.default_rng(0).integers(3, size=20).tolist()
    prefixes = [functools.reduce(lambda x, a: 3 * x + a + 1, code[:n], 0) for n in range(21)]

    def advise(node):
        node.policy = [1 / 3] * 3
        if node.state in prefixes[:-1] and advice == "policy":
            node.policy = np.roll([0.98, 0.01, 0.01], code[prefixes.index(node.state)]).tolist()
        node.value = float(node.state in prefixes and advice == "value")

    def rule(x, action):
        return 3 * x + action + 1, 3 * x + action + 1 == prefixes[-1], False, False

    toy = Toy(rule, 3, horizon=20, atoms=lambda x: [x % 101])
    assert Play(toy, budget=100).total() == 0
    toy.advise = advise
    assert Play(toy, budget=100).total() == 1


def test_actions_that_do_the_same_are_seldom_both_tried():
    toy = Toy(lambda x, a: (2 * x + a // 3 + 1, 0, False, False), 6, horizon=99, atoms=lambda x: [])
    order, calls = ActionOrder(6, np.random.default_rng(0)), []
    for _ in range(300):
        tree = Tree(toy, toy.node(0))
        untried = list(range(6))
        while (action := order.choose(tree.root, untried, may_skip=True)) is not None:
            tree.expand(tree.root, action)
            untried.remove(action)
        order.learn([tree.root])
        calls.append(len(tree.root.children))
        assert {child.state for child in tree.root.children.values()} == {1, 2}
    assert calls[0] == 6 and np.mean(calls[-100:]) < 2.6


def test_the_beam_takes_two_by_standing_for_each_one_by_novelty_alone():
    toy = Toy(None, 1, 1, atoms=[[0], [0, 1], [0, 1], [2], [3, 4, 5], [3, 4, 5]].__getitem__)
    nodes = [toy.node(x) for x in range(6)]
    chosen = Counts().choose(nodes, [1, 1, 1, 1, 0, 0], first=[], width=4, is_wary=False)
    # Node 4 has the most atoms. After node 1, its twin is worth 2 / 4 and node 3 is worth 1.
    assert [node.state for node in chosen] == [1, 4, 3, 2]


def test_it_plans_alone_past_the_reach_of_width_one():
    """The key is at one end of a corridor and the door at the other: 6 + 12 steps."""

    def step(state, action):
        x = min(max(state[0] + 2 * action - 1, 0), 12)
        has_key = state[1] or x == 0
        return (x, has_key), float(has_key and x == 12), has_key and x == 12

    assert plan((6, False), step, 2, Level(enumerate, "IW")).reward == 0
    found = plan((6, False), step, 2, Level(enumerate, "Frontier"), budget=500)
    assert found == ([0] * 6 + [1] * 12, 1, 501)
    for low, high in itertools.permutations(("Frontier", "IW")):
        with pytest.raises(UsageError, match="one level"):
            plan((6, False), step, 2, Level(enumerate, low), Level(enumerate, high))
