"""Trains every agent that fits a game, at one budget, into one figure and one table.

python -m common.compare --env=CartPole-v1 --max_env_steps=10000 --seeds=0-4
"""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from common import cli
from common.config import TwoPlayerConfig
from common.errors import RunError, UsageError
from common.flags.options import LONGEST_EPISODE
from common.flags.settings import option, without_aliases
from common.run import programs
from common.sweep import SeedsConfig

if TYPE_CHECKING:
    from common.play import Playback

_ROUNDS = 10
_OF_THE_OPPONENT = ("opponent", "opponent_rollouts")  # All agents meet random play.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(SeedsConfig):
    env: str = option("CartPole-v1", "Gymnasium id, or module:Id for your own game.")
    env_kwargs: dict[str, Any] = option({}, "Keyword arguments of the game, as a JSON object.")
    max_env_steps: int = option(10_000, "Real steps of the game that each run gets.", at_least=1)
    max_episode_steps: int | None = option(
        None,
        "Steps after which an episode ends. None is the game's own limit.",
        at_least=1,
        at_most=LONGEST_EPISODE,
    )
    agents: tuple[str, ...] | None = option(
        None, "The agents to train, such as hiw,muzero,trpo. None is every one that fits the game."
    )
    settings: dict[str, Any] = option(
        {}, 'Further flags of some agents, as JSON: {"muzero": {"search": "gumbel"}}.'
    )
    eval_every_env_steps: int | None = option(
        None, "Real steps between evaluations. None is a tenth of the budget.", at_least=1
    )
    eval_starts: int = option(5, "Episodes of each evaluation.", at_least=1, at_most=10**6)
    out: str | None = option(
        None,
        "The folder of the runs, the figure and the tables. None is runs/compare/GAME.",
        alias="sweep_dir",
    )

    def shared_settings(self) -> dict[str, Any]:
        """What every agent is given, in place of any default of its own."""
        from common.envs.registry import full_name

        return {
            "env": full_name(self.env),  # Some programs have their own Taxi or Cliff.
            "env_kwargs": self.env_kwargs,
            "max_env_steps": self.max_env_steps,
            "max_episode_steps": self.max_episode_steps,
            "eval_every_env_steps": self.eval_every_env_steps
            or max(self.max_env_steps // _ROUNDS, 1),
            "eval_starts": self.eval_starts,
        }


def main(config: Config) -> Path:
    """Trains what is not finished, writes the figure and the tables, and returns their folder."""
    # Imported late, so that --help and bad flags are answered at once.
    from common.results.comparison import write_comparison
    from common.run import console
    from common.sweeps.cells import make_cells
    from common.sweeps.jobs import train_cells

    shared, seeds = config.shared_settings(), config.seed_numbers()
    name = re.sub(r"[^\w-]+", "-", shared["env"], flags=re.ASCII)[:100]
    out = Path(config.out or Path("runs", "compare", name)).expanduser()
    every = sorted(programs.installed().names, key=lambda name: (not name.endswith(".main"), name))
    wanted = [_program(agent) for agent in config.agents or every]
    own = {_program(agent): flags for agent, flags in config.settings.items()}
    rules = TwoPlayerConfig(**shared, players=2 if TwoPlayerConfig.board_in(shared) else 1)
    random_scores = _random_scores(rules, seeds)
    cells, with_state = [], set()
    for program in dict.fromkeys(wanted):
        playback = programs.installed()[program].load()
        given = _with_own_flags(program, shared, own.get(program, {}))
        if reason := _why_unfit(playback, shared, rules.players):
            console.say(f"Left out  {short_name(program)}: {reason}")
            continue
        axes = {flag: [value] for flag, value in given.items()}
        root = out / short_name(program)
        cells += make_cells(program, playback.config_class, axes, seeds, root, unshown=shared)
        with_state |= {short_name(program)} if playback.search_needs_game else set()
    if not cells:
        raise UsageError(f"none of these agents fits {config.env}")
    failed = train_cells(cells, out, config.jobs)
    folders: dict[str, list[Path]] = {}
    for cell in cells:
        if cell not in failed:
            folders.setdefault(short_name(cell.program), []).append(cell.folder)
    if folders:
        console.say(write_comparison(folders, random_scores, with_state, out))
        console.say(f"Figure    {out / 'comparison.png'}, beside table.md, table.tex and table.csv")
    if failed:
        raise RunError(
            f"{len(failed)} of {len(cells)} runs failed; each has a log beside its folder"
        )
    return out


def short_name(program: str) -> str:
    """hiw.main is hiw, alphazero.baselines.trpo is trpo, and temporl.tabular stays."""
    parts = program.removesuffix(".main").split(".")
    return parts[-1] if len(parts) > 2 else ".".join(parts)


def _program(agent: str) -> str:
    known = {short_name(program): program for program in programs.installed().names}
    if (found := known.get(short_name(agent.strip().lower()))) is None:
        raise UsageError(f"there is no agent {agent!r}; choose among {', '.join(sorted(known))}")
    return found


def _with_own_flags(program: str, shared: dict[str, Any], own: object) -> dict[str, Any]:
    if not isinstance(own, dict):
        raise UsageError(f"--settings must give {short_name(program)} a JSON object of flags")
    config_class = programs.config_class(program)
    own = without_aliases(config_class, own)
    if unfair := own.keys() & {*shared, *config_class.PROGRAM_LENGTH, *_OF_THE_OPPONENT}:
        raise UsageError(f"--settings cannot give one agent a --{min(unfair)} of its own")
    return shared | own


def _random_scores(rules: TwoPlayerConfig, seeds: Sequence[int]) -> list[float]:
    """Checks the game too, so that a fault of its own is not taken for every agent's misfit."""
    from common.envs.check import check_game
    from common.envs.factory import game_of
    from common.envs.global_generators import given_back
    from common.play import Player, evaluate_on_shared_starts, random_policy

    if check_game(lambda: game_of(rules, continuous=None)).is_atari:
        raise UsageError(
            "each paper has its own frame skip on Atari, so steps cannot be compared there; "
            "wrap the game as you want it, and name that as --env=module:Id"
        )
    scores = []
    with given_back():
        for seed in seeds:
            game = game_of(dataclasses.replace(rules, seed=seed), continuous=None)
            row = evaluate_on_shared_starts(Player(game, random_policy), seed, rules.eval_starts)
            scores.append(row["eval_return"])
    return scores


def _why_unfit(playback: Playback, shared: dict[str, Any], players: int) -> str | None:
    from common.envs.simulator import check_simulator

    if players == 2 and not issubclass(playback.config_class, TwoPlayerConfig):
        return f"{shared['env']} has two players, and this agent plays games of one"
    try:
        config = playback.config_class(**shared)
        playback.make_game(config).close()
        if playback.search_needs_game:
            check_simulator(lambda: playback.make_game(config))
    except UsageError as error:
        return str(error)
    return None


if __name__ == "__main__":
    cli.run(Config, main)
