import numpy as np
import pytest

from hiw.decision import Backup, back_up, execution_policy, target_policy
from hiw.planning.tree import Node, Tree


class Listed:
    def __init__(self, *nodes):
        self.nodes = list(nodes)

    def actions(self, node):
        return range(2)

    def successor(self, node, action, index):
        return self.nodes.pop(0)


def valued(value, **fields):
    node = Node(None, **fields)
    node.value = value
    return node


def test_backup_by_hand():
    tree = Tree(Listed(valued(1.0), valued(9.0, reward=-1.0, terminal=True)), valued(0.3))
    tree.expand(tree.root, 0)
    tree.expand(tree.root, 1)
    assert back_up(tree, 3, 0.5, "none").returns.tolist() == [0, -1, -np.inf]
    backup = back_up(tree, 3, 0.5, "all")
    assert backup.returns.tolist() == [0.5, -1, -np.inf]
    expected = np.exp([0.5, -1, 0.3])
    assert target_policy(backup, 1.0, tree.root.value) == pytest.approx(expected / expected.sum())
    assert execution_policy(backup, 100.0, 100.0)[2] == 0


@pytest.mark.parametrize(
    ("value_use", "tried", "expected"),
    [("leaves", 1, -1), ("all", 1, 5), ("all", 2, 5), ("open", 1, 5), ("open", 2, -1)],
)
def test_when_an_inner_nodes_value_hides_its_deadly_children(value_use, tried, expected):
    deaths = [Node(None, -1.0, terminal=True) for _ in range(2)]
    tree = Tree(Listed(valued(5.0), *deaths), valued(0.0))
    inner = tree.expand(tree.root, 0)
    for action in range(tried):
        tree.expand(inner, action)
    assert back_up(tree, 2, 1.0, value_use).returns[0] == expected


@pytest.mark.parametrize(
    ("returns", "sizes", "temperatures", "expected"),
    [
        ((1, 1), (3, 1), (0.01, 1.0), (0.8808, 0.1192)),
        ((2, 0), (1, 500), (0.01, 1.0), (1, 0)),
        ((0.5, 0), (1, 51), (0.01, 1.0), (0.5, 0.5)),
        ((1.03, 0), (1, 104), (0.01, 1.0), (0.5, 0.5)),
        ((1.05, 0), (1, 4000), (0.01, 1.0), (1, 0)),
        ((0.01, 0), (1, 51), (0.01, None), (0.7311, 0.2689)),
        ((-3, -3), (800, 200), (0.005, 0.005), (1, 0)),
        ((-3, -3, -4), (1, 1, 9), (0.0, 1.0), (0.5, 0.5, 0)),
        ((0.5, 0), (1, 2), (0.01, 0.0), (0, 1)),
        ((2, 0), (1, 2), (0.01, 0.0), (1, 0)),
        ((7,), (1,), (0.01, 1.0), (1,)),
    ],
)
def test_execution_policy(returns, sizes, temperatures, expected):
    backup = Backup(np.array(returns, float), np.array(sizes, float))
    assert execution_policy(backup, *temperatures) == pytest.approx(expected, abs=1e-4)
