"""The width-based planners, by the names that the flags take."""

from hiw.planning.breadth_first import BFS, IW
from hiw.planning.count_based import CountBasedRolloutIW
from hiw.planning.planner import Planner
from hiw.planning.rollout_iw import RolloutIW

PLANNERS: dict[str, type[Planner]] = {
    "BFS": BFS,
    "IW": IW,
    "RolloutIW": RolloutIW,
    "CountbasedRolloutIW": CountBasedRolloutIW,
}
