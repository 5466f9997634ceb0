"""The planners, by the names that `--planner` takes."""

from alphazero.planning.closed_loop import Network, OneChild, Widening
from alphazero.planning.ensemble import Ensemble, Sampler
from alphazero.planning.open_loop import OpenLoop
from alphazero.planning.particles import ParticleUCT
from alphazero.planning.planner import Options, Planner
from alphazero.planning.world import World
from common.envs.game import Game
from common.errors import UsageError


def make_planner(
    name: str,
    simulated: Game,
    options: Options,
    network: Network | None = None,
    sampler: Sampler | None = None,
) -> Planner:
    """The planner takes `simulated` over: it must not be the game that is played."""
    if name.startswith("alphazero") != (network is not None):
        raise UsageError(
            "alphazero and alphazero_dpw need a network, and no other planner takes one"
        )
    world = World(simulated)
    match name:
        case "alphazero" | "uct":
            return OneChild(world, options, network)
        case "alphazero_dpw" | "dpw":
            return Widening(world, options, network)
        case "open_loop":
            return OpenLoop(world, options)
        case "particle1" | "particle2" | "particle3":
            return ParticleUCT(world, options, version=int(name[-1]))
        case "ensemble":
            return Ensemble(world, options, sampler)
    raise UsageError(f"unknown planner {name!r}")
