"""Open-loop UCT: a node stands for a sequence of actions, and holds no state."""

from alphazero.planning.planner import TracingPlanner
from alphazero.planning.statistics import NO_NODE, back_up, descend


class OpenLoop(TracingPlanner):
    """Every trace simulates each of its edges afresh, and backs up its own rewards."""

    def _trace(self) -> None:
        tree, world = self.tree, self.world
        # No choice depends on what the simulator does, so all of them can be made first.
        planned, parent, action, leaf = descend(*tree.arrays, tree.root, self._horizon)
        world.restore(self._start)
        rewards, over = world.play(tree.path_actions[:planned].tolist())
        length, value = len(rewards), 0.0
        if length < planned:  # For this trace only: another may pass here alive.
            leaf = tree.path_nodes.item(length)
        elif leaf == NO_NODE:
            leaf = tree.edge_children[parent, action] = tree.add(parent)
            if not over:
                value = world.roll_out(self._horizon - length, self.options.gamma)
        tree.path_rewards[:length] = rewards
        back_up(*tree.arrays, length, leaf, value)
