import collections
import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hiw.decision import back_up
from hiw.planning.count_based import OpenNodes
from hiw.planning.novelty import DepthTable, SetTable
from hiw.planning.planner import PlannerOptions
from hiw.planning.rollout_iw import RolloutIW
from tests.hiw.planning import GridDomain, RandomDomain, make_search, shape

LOW = ["RolloutIW", "IW", "BFS", "CountbasedRolloutIW"]
HIGH = ["CountbasedRolloutIW", "IW", "BFS"]
seeds = st.integers(0, 10**6)


def reward_depth(tree):
    return min((node.depth for node in tree.nodes if node.reward > 0), default=None)


@pytest.mark.parametrize(
    ("env", "planner", "width", "nodes", "depth"),
    [
        ("GE_PathKeyDoor-v0", "IW", 1, 19, None),
        ("GE_PathKeyDoor-v0", "RolloutIW", 1, 19, None),
        ("GE_PathKeyDoor-v0", "CountbasedRolloutIW", 1, 19, None),
        ("GE_PathKeyDoor-v0", "BFS", 1, 29, 13),
        ("GE_PathKeyDoor-v0", "IW", 2, 29, 13),
        ("GE_PathKeyDoor-v0", "IW", None, 29, 13),
        ("GE_PathKeyDoor-v0", "RolloutIW", 2, 29, 13),
        ("GE_MazeKeyDoor-v0", "IW", 1, 326, None),
        ("GE_MazeKeyDoor-v2", "IW", 1, 291, None),
        ("GE_MazeKeyDoor-v0", "BFS", 1, 631, 21),
        ("GE_MazeKeyDoor-v2", "BFS", 1, 561, 21),
        ("GE_MazeKeyDoor-v0", "IW", None, 631, 21),
        ("GE_MazeKeyDoor-v2", "IW", None, 561, 21),
        ("GE_MKDL-v0", "IW", 1, 1466, None),
    ],
)
def test_node_counts_match_the_authors_planners(env, planner, width, nodes, depth):
    search = make_search(GridDomain(env), planner, low_width=width)
    search.plan()
    assert (len(search.tree.nodes), reward_depth(search.tree)) == (nodes, depth)


def test_two_levels_of_width_one_solve_a_task_of_width_two():
    search = make_search(GridDomain("GE_MKDL-v0", tiles=2), "IW", "IW")
    search.plan()
    assert len(search.tree.nodes) == 2911
    assert back_up(search.tree, 5, 0.99, "none").returns.max() == pytest.approx(0.99**35)


@given(
    st.sampled_from([1, 2, 3, None]),
    st.lists(st.tuples(st.frozensets(st.integers(0, 5)), st.integers(0, 4)), max_size=25),
)
def test_tables_agree_with_explicit_tuples(width, nodes):
    sets, depths, least = SetTable(width), DepthTable(width), {}
    for atoms, depth in nodes:
        size = len(atoms) if width is None else min(width, len(atoms))
        tuples = list(itertools.combinations(sorted(atoms), size))
        features = sum(1 << atom for atom in atoms)
        old = [least.get(t, math.inf) for t in tuples]
        assert depths.recheck(features, depth) == any(depth <= d for d in old)
        assert depths.record(features, depth) == any(depth < d for d in old)
        assert sets.record(features, depth) == (math.inf in old)
        least |= {t: min(d, depth) for t, d in zip(tuples, old, strict=True)}


def walk(search, seed, steps=8, budget=6, keep_subtree=True):
    """Online planning with random executed actions. Yields after each plan."""
    rng = np.random.default_rng(seed)
    for _ in range(steps):
        before = search.tree.created
        search.tree.allow(budget)
        search.plan()
        assert search.tree.created - before <= budget
        yield
        children = list(search.tree.root.children.values())
        search.take_step(children[rng.integers(len(children))], keep_subtree)
        if search.tree.root.terminal:
            return


@given(seeds, st.sampled_from(LOW), st.sampled_from(HIGH))
def test_constant_high_level_features_change_nothing(seed, low, high):
    flat = make_search(RandomDomain(seed, regions=1), low, None, seed)
    two = make_search(RandomDomain(seed, regions=1), low, high, seed)
    for _ in zip(walk(flat, seed), walk(two, seed), strict=True):
        assert shape(two.tree) == shape(flat.tree)


@given(seeds, st.sampled_from(LOW), st.sampled_from(HIGH), st.booleans(), st.booleans())
def test_regions_partition_the_tree_at_its_exits(seed, low, high, cache, ignore):
    search = make_search(RandomDomain(seed), low, high, seed, ignore_cached_nodes=ignore)
    for _ in walk(search, seed, keep_subtree=cache):
        tree = search.tree
        exits = [n for n in tree.nodes[1:] if n.abstract != n.parent.abstract and not n.terminal]
        assert [region.nodes[0] for region in search.nodes] == [tree.root, *exits]
        members = collections.Counter(n for region in search.nodes for n in region.nodes)
        assert members == collections.Counter(tree.nodes + exits)
        assert cache or len(tree.nodes) <= 7


@given(
    seeds, st.sampled_from(LOW), st.sampled_from(HIGH), st.sampled_from(["none", "leaves", "all"])
)
def test_backup_equals_a_recursion_through_the_regions(seed, low, high, value_use):
    search = make_search(RandomDomain(seed), low, high, seed)

    def summarise(region, node):
        if region.is_exit(node):
            (region,) = [r for r in region.subregions if r.nodes[0] is node]
        below = [summarise(region, child) for child in region.children(node)]
        options = [q for q, _ in below]
        if not node.terminal and (value_use == "all" or (value_use == "leaves" and not below)):
            options.append(node.value)
        return node.reward + 0.9 * max(options, default=0), 1 + sum(size for _, size in below)

    for _ in walk(search, seed):
        backup = back_up(search.tree, 3, 0.9, value_use)
        for action, child in search.tree.root.children.items():
            expected = summarise(search.nodes[0], child)
            assert (backup.returns[action], backup.sizes[action]) == pytest.approx(expected)


@given(seeds, st.sampled_from([1, 2]))
def test_iw_expands_no_more_nodes_than_there_are_tuples(seed, width):
    search = make_search(RandomDomain(seed, regions=1), "IW", None, seed, low_width=width)
    search.plan()
    assert sum(bool(n.children) for n in search.tree.nodes) <= math.comb(4, width) * 3**width


@given(seeds)
def test_rollout_iw_without_a_budget_solves_the_root(seed):
    search = make_search(RandomDomain(seed, regions=1), "RolloutIW", None, seed)
    search.plan()
    root = search.tree.root
    assert root in search.low[root].solved
    assert len(root.children) == 3


@given(seeds)
def test_no_label_outlives_an_initialisation(seed):
    search = make_search(RandomDomain(seed, regions=1), "RolloutIW", None, seed)
    for _ in walk(search, seed):
        planner, least, refused = search.low[search.tree.root], {}, set()
        planner.initialise(search.nodes[0])
        for node in search.tree.nodes:
            atoms = [] if node.terminal else [a for a in range(12) if node.features >> a & 1]
            if not any(node.depth < least.get(a, math.inf) for a in atoms):
                refused.add(node)
            least |= {a: min(node.depth, least.get(a, math.inf)) for a in atoms}
        for node in search.tree.nodes:
            closed = sum(child in planner.solved for child in node.children.values()) == 3
            assert (node in planner.solved) == (node in refused or closed)


def test_an_action_of_probability_zero_is_never_tried():
    domain = RandomDomain(3, regions=1)
    domain.policies = [[0.5, 0.0, 0.5]] * 30
    search = make_search(domain, "RolloutIW")
    search.plan()
    assert {node.action for node in search.tree.nodes[1:]} == {0, 2}


@given(seeds, st.booleans())
def test_the_open_map_never_holds_two_nodes_with_one_vector(seed, ignore):
    search = make_search(
        RandomDomain(seed, regions=6),
        *["CountbasedRolloutIW"] * 2,
        seed,
        ignore_cached_nodes=ignore,
    )
    for _ in walk(search, seed):
        for planner in (search.high, *search.low.values()):
            vectors = [node.features for node in planner.open]
            assert len(vectors) == len(set(vectors))
        assert set(search.high.open) <= set(search.nodes)


@given(seeds, st.integers(1, 9))
def test_a_resumed_bfs_expands_each_vector_once(seed, budget):
    whole, resumed = (make_search(RandomDomain(seed, regions=1), "BFS") for _ in range(2))
    whole.plan()
    for _ in range(100):
        resumed.tree.allow(budget)
        resumed.plan()
    expanded = [node.features for node in resumed.tree.nodes if node.children]
    assert len(expanded) == len(set(expanded))
    assert shape(resumed.tree) == shape(whole.tree)


def test_ignoring_cached_nodes_reopens_a_finished_search():
    def unexpanded_cached_nodes(**options):
        search = make_search(GridDomain("GE_PathKeyDoor-v0"), "IW", **options)
        search.plan()
        search.take_step(search.tree.root.children[1], keep_subtree=True)
        cached = list(search.tree.nodes)
        search.plan()
        return [node for node in cached if not node.children]

    assert unexpanded_cached_nodes()
    assert not unexpanded_cached_nodes(ignore_cached_nodes=True)


@pytest.mark.parametrize(("counts", "share"), [((0, 1), 1.0), ((99, 199), 0.7311), ((5, 5), 0.5)])
def test_the_count_based_draw(counts, share):
    nodes, rng = OpenNodes(), np.random.default_rng(0)
    for name, count in zip("ab", counts, strict=True):
        nodes.add(name, count)
    draws = [nodes.draw(0.005, rng) for _ in range(20_000)]
    assert draws.count("a") / len(draws) == pytest.approx(share, abs=0.01)


@given(seeds, st.sampled_from(LOW), st.sampled_from(HIGH), st.booleans(), st.integers(1, 5))
def test_a_restored_search_goes_on_like_the_original(seed, low, high, ignore, steps):
    domain, options = RandomDomain(seed), {"ignore_cached_nodes": ignore, "ensure_same_init": True}
    original = make_search(domain, low, high, seed, **options)
    list(walk(original, seed, steps))
    old = original.tree.root
    if old.terminal:
        return
    root = domain._node(old.state)
    root.index, root.depth = old.index, old.depth
    restored = make_search(domain, low, high, root=root, **options)
    restored.set_state(original.get_state())
    for copy, source in ((restored, original), (restored.high, original.high)):
        copy._rng.bit_generator.state = source._rng.bit_generator.state
    for _ in zip(walk(original, seed), walk(restored, seed), strict=True):
        assert shape(restored.tree) == shape(original.tree)


def test_the_same_init_solves_again_what_has_lost_its_novelty():
    rechecked = 0
    for seed in range(200):
        domain = RandomDomain(seed, regions=1)
        search = make_search(domain, "RolloutIW", None, seed, ensure_same_init=True)
        search.plan()
        planner = search.low[search.tree.root]
        plain = RolloutIW(PlannerOptions(), np.random.default_rng(0))
        before = set(planner.solved)
        for each in (planner, plain):
            each.initialise(search.nodes[0])
        assert plain.solved <= planner.solved
        assert all(plain._is_novel(node) for node in before - planner.solved)
        rechecked += planner.solved != plain.solved
    assert rechecked
