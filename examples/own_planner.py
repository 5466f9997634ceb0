"""A new planner: python -m examples.own_planner --planner=always_simulates --env=RiverSwim"""

from alphazero.planning.compiling import jitable
from alphazero.planning.particles import EXTEND, SPAWN, ParticleUCT
from alphazero.planning.planners import PLANNERS, Entry


class AlwaysSimulates(ParticleUCT):
    """Never reuses a particle: every trace simulates each of its edges anew."""

    @staticmethod
    @jitable
    def rule(is_live: bool, is_last: bool, n: float, m: int, alpha: float) -> int:
        return EXTEND if is_live else SPAWN


# At the top level, so that workers, which import this file again, know the planner too.
PLANNERS["always_simulates"] = Entry(f"{__name__}:AlwaysSimulates")

if __name__ == "__main__":
    from alphazero.main import Config, main  # Only now: its settings read PLANNERS on import.
    from common import cli

    cli.run(Config, main)
