"""A new planner: python -m alphazero.main --planner=examples.own_planner:AlwaysSimulates"""

from alphazero.planning.compiling import jitable
from alphazero.planning.particles import EXTEND, SPAWN, ParticleUCT


class AlwaysSimulates(ParticleUCT):
    """Never reuses a particle: every trace simulates each of its edges anew."""

    widens = False  # Its rule ignores alpha.

    @staticmethod
    @jitable
    def rule(is_live: bool, is_last: bool, n: float, m: int, alpha: float) -> int:
        return EXTEND if is_live else SPAWN
