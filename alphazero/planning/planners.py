"""The planners that `--planner` can name. A built-in one is imported only when it is made."""

import inspect
from typing import TYPE_CHECKING, Any, NamedTuple

from common.errors import UsageError
from common.flags.references import Reference, resolve

if TYPE_CHECKING:
    from alphazero.planning.planner import Options, Planner
    from common.envs.game import Game


class Entry(NamedTuple):
    """A planner's class as module:Class, and the traits that `Planner` describes."""

    path: str
    has_network: bool = False
    widens: bool = False
    is_ensemble: bool = False


PLANNERS = {
    "alphazero": Entry("alphazero.planning.closed_loop:OneChild", has_network=True),
    "alphazero_dpw": Entry("alphazero.planning.closed_loop:Widening", True, widens=True),
    "uct": Entry("alphazero.planning.closed_loop:OneChild"),
    "dpw": Entry("alphazero.planning.closed_loop:Widening", widens=True),
    "open_loop": Entry("alphazero.planning.open_loop:OpenLoop"),
    "particle1": Entry("alphazero.planning.particles:Particle1", widens=True),
    "particle2": Entry("alphazero.planning.particles:Particle2", widens=True),
    "particle3": Entry("alphazero.planning.particles:Particle3", widens=True),
    "ensemble": Entry("alphazero.planning.ensemble:Ensemble", is_ensemble=True),
}


def planner_name(given: Any) -> str:
    """A built-in planner's name as `PLANNERS` spells it, or the module:Class of a user's own."""
    if callable(given):
        return Reference.to(given)
    if ":" in str(given):
        return given
    if (name := str(given).strip().lower().replace("-", "_")) not in PLANNERS:
        raise UsageError(
            f"--planner must be one of {', '.join(PLANNERS)}, or module:Class, got {given!r}"
        )
    return name


def find_planner(given: Any) -> Entry:
    """The entry of a built-in planner, or one that is read from a user's class."""
    if (name := planner_name(given)) in PLANNERS:
        return PLANNERS[name]
    from alphazero.planning.planner import Planner  # Late, so that --help is answered at once.

    found = resolve(name, "planner")
    if not (isinstance(found, type) and issubclass(found, Planner)):
        raise UsageError(f"--planner={name} must subclass alphazero.planning.planner.Planner")
    if inspect.isabstract(found):
        raise UsageError(f"--planner={name} must define {min(found.__abstractmethods__)}")
    if found.has_network and list(inspect.signature(found).parameters)[2:3] != ["network"]:
        raise UsageError(f"--planner={name} has a network, so must take (game, options, network)")
    return Entry(name, found.has_network, found.widens, found.is_ensemble)


def make_planner(
    name: Any, simulated: Game, options: Options, network: Any = None, sampler: Any = None
) -> Planner:
    """The planner takes `simulated` over, so that must not be the game that is played."""
    entry = find_planner(name)
    if entry.has_network != (network is not None):
        raise UsageError(f"{name} {'needs a' if network is None else 'takes no'} network")
    parts = [part for part in (network, sampler) if part is not None]
    return resolve(entry.path, "planner")(simulated, options, *parts)
