"""Open-loop UCT: a node stands for a sequence of actions, and holds no state."""

from alphazero.planning.planner import TracingPlanner
from alphazero.planning.statistics import NO_NODE, back_up


class OpenLoop(TracingPlanner):
    """Every trace simulates each of its edges afresh, and backs up its own rewards."""

    def _trace(self) -> None:
        tree, world = self.tree, self.world
        rewards, parent, action, leaf = self._simulate_descent()
        length, value = len(rewards), 0.0
        if leaf == NO_NODE:
            leaf = tree.edge_children[parent, action] = tree.add(parent)
            value = world.roll_out(self._horizon - length, self.options.gamma)
        tree.path_rewards[:length] = rewards
        back_up(tree.arrays, length, leaf, value, 1)
