"""The one list of planners. The settings read it, so it imports a planner only to make it."""

import pkgutil
from typing import TYPE_CHECKING, Any, NamedTuple

from common.errors import UsageError

if TYPE_CHECKING:
    from alphazero.planning.planner import Options, Planner
    from common.envs.game import Game


class Entry(NamedTuple):
    path: str  # The planner's class, as module:name.
    has_network: bool = False
    widens: bool = False  # Whether it reads `alpha`.


PLANNERS = {
    "alphazero": Entry("alphazero.planning.closed_loop:OneChild", has_network=True),
    "alphazero_dpw": Entry("alphazero.planning.closed_loop:Widening", True, widens=True),
    "uct": Entry("alphazero.planning.closed_loop:OneChild"),
    "dpw": Entry("alphazero.planning.closed_loop:Widening", widens=True),
    "open_loop": Entry("alphazero.planning.open_loop:OpenLoop"),
    "particle1": Entry("alphazero.planning.particles:Particle1", widens=True),
    "particle2": Entry("alphazero.planning.particles:Particle2", widens=True),
    "particle3": Entry("alphazero.planning.particles:Particle3", widens=True),
    "ensemble": Entry("alphazero.planning.ensemble:Ensemble"),
}


def make_planner(
    name: str, simulated: "Game", options: "Options", network: Any = None, sampler: Any = None
) -> "Planner":
    """The planner takes `simulated` over, so that must not be the game that is played."""
    if name not in PLANNERS:
        raise UsageError(f"unknown planner {name!r}; choose one of {', '.join(PLANNERS)}")
    if PLANNERS[name].has_network != (network is not None):
        raise UsageError(f"{name} {'needs a' if network is None else 'takes no'} network")
    parts = [part for part in (network, sampler) if part is not None]
    return pkgutil.resolve_name(PLANNERS[name].path)(simulated, options, *parts)
