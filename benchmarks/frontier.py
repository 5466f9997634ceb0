"""The experiments of docs/frontier.md: python -m benchmarks.frontier RESULTS.csv [PART...]

Each episode is added to the file as it ends, and the same command goes on where it was stopped.
The tables are printed at the end; the part "tables" prints them and plays nothing.
"""

import collections
import contextlib
import csv
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import ale_py
import gymnasium as gym

from common.nets.backend import start_tensorflow
from hiw.actor import Actor
from hiw.config import Config
from hiw.environment import check_game

TUNING_GAMES = (
    *("MontezumaRevenge", "Breakout", "Frostbite", "Qbert"),
    *("Seaquest", "MsPacman", "Pong", "PrivateEye"),
)
VARIANTS: dict[str, dict[str, Any]] = {
    "frontier": {},
    "no learning": {"learn": False},
    "no lives": {"learn": False, "use_lives": False},
}
SEEDS = (101, 102, 103)  # Nothing was tuned on these.
LENGTH, LATE = 500_000, 300_000  # Of a long run, and where its late episodes begin.
with (Path(__file__).parent / "published_atari.csv").open() as _file:
    PUBLISHED = {row["game"]: row for row in csv.DictReader(_file)}


class Run(NamedTuple):
    game: str
    variant: str
    seed: int
    length: int  # In interactions. The last episode is played out, so 1 is one episode.


class Result(NamedTuple):
    """An episode, and a line of the file."""

    game: str
    variant: str
    seed: int
    episode: int
    interactions: int  # Of the run, at the episode's end.
    steps: int
    score: float  # Of its actions in a new emulator.
    logged_score: float
    rate: float  # Interactions per CPU second of the acting thread, over that emulator's steps.
    megabytes: int


def _long_runs(variant: str, seed: int) -> list[Run]:
    return [Run(game, variant, seed, LENGTH) for game in TUNING_GAMES]


# The first episode is never guided, so a run of one episode need not learn.
PARTS = {
    "first": [Run(game, "no learning", seed, 1) for seed in SEEDS for game in TUNING_GAMES[:2]],
    "mazes": [
        Run(game, variant, seed, length)
        for game, length in (("GE_MKDL-v0", 50_000), ("GE_MKDXL-v0", 100_000))
        for seed in SEEDS[:2]
        for variant in ("frontier", "no learning")
    ],
    "learning": _long_runs("frontier", SEEDS[0]) + _long_runs("frontier", SEEDS[1]),
    "all_games": [Run(game, "no learning", SEEDS[0], 1) for game in PUBLISHED],
    "no_lives": [Run(game, "no lives", SEEDS[0], 1) for game in TUNING_GAMES],
    "no_learning": _long_runs("no learning", SEEDS[0]) + _long_runs("no learning", SEEDS[1]),
    "tables": [],
}


def play(run: Run, **settings: Any) -> Iterator[Result]:
    """Trains as hiw.main does, but keeps each episode's actions, to check its score."""
    from hiw.agent import Agent

    env = run.game + "NoFrameskip-v4" * (run.game in PUBLISHED)
    settings |= VARIANTS[run.variant] | {"seed": run.seed, "max_interactions": run.length}
    config = Config(preset="frontier", env=env, **settings)
    with contextlib.closing(Agent(config, check_game(config), lead=0)) as agent:
        while not agent.finished:
            if agent.learner.is_rehearsing:
                agent.advance()
                continue
            before, began = agent.steps, time.thread_time()
            row = agent.advance()
            assert isinstance(agent.actor, Actor) and agent.actor.episode
            episode = agent.actor.episode
            while "episode_return" not in row:
                row = agent.advance()
            calls, seconds = agent.steps - before, time.thread_time() - began
            actions = [move.action for move in episode.moves]
            if calls > config.interactions_budget * len(actions) + 1:  # The root counts as one.
                raise RuntimeError(f"{run} made {calls} calls for {len(actions)} steps")
            score, replay_seconds = replay(env, episode.start.seed, actions)
            rate = round(calls / seconds * replay_seconds / len(actions), 2)
            counters = int(row["episodes"]), agent.steps, len(actions)
            memory = round(row["memory_usage"] / 1e6)
            yield Result(*run[:3], *counters, score, row["episode_return"], rate, memory)


def replay(env: str, seed: int, actions: Sequence[int]) -> tuple[float, float]:
    """The score of the actions in a game that no planner has touched, and the CPU time taken."""
    if rom := gym.spec(env).kwargs.get("game"):
        ale = ale_py.ALEInterface()
        ale.setInt("frame_skip", Config.atari_frameskip)
        ale.setFloat("repeat_action_probability", 0.0)
        ale.loadROM(str(ale_py.roms.get_rom_path(rom)))
        ale.reset_game()
        minimal = ale.getMinimalActionSet()
        rewards: Iterator[Any] = (ale.act(minimal[action]) for action in actions)
    else:
        game = gym.make(env)
        game.reset(seed=seed)
        rewards = (game.step(action)[1] for action in actions)
    began = time.thread_time()
    return float(sum(rewards)), time.thread_time() - began


def read(path: Path) -> dict[tuple, list[Result]]:
    """The episodes of each (game, variant, seed)."""
    runs = collections.defaultdict(list)
    with path.open(encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            result = Result(*(kind(row[name]) for name, kind in Result.__annotations__.items()))
            runs[result[:3]].append(result)
    return runs


def complete(path: Path, run: Run, **settings: Any) -> None:
    """Adds the run's missing episodes. Runs repeat exactly, so a cut one is simply played again."""
    if not path.exists():
        path.write_text(",".join(Result._fields) + "\n")
    done = read(path)[run[:3]]
    if done and done[-1].interactions >= run.length:
        return
    for result in play(run, **settings):
        if result.episode > len(done):
            with path.open("a") as file:
                print(*result, sep=",", file=file)
            print(*result, sep=",", file=sys.stderr)


def tables(runs: dict[tuple, list[Result]]) -> Iterator[str]:
    """Lines of Markdown. What has not been played yet is left out."""

    def first(game: str, variant: str = "no learning", seeds: Sequence[int] = SEEDS) -> list[float]:
        return [result.score for seed in seeds for result in runs[game, variant, seed][:1]]

    def late(game: str, variant: str) -> list[float]:
        whole = [runs[game, variant, seed] for seed in SEEDS]
        whole = [run for run in whole if run and run[-1].interactions >= LENGTH]
        return [statistics.mean(r.score for r in run if r.interactions > LATE) for run in whole]

    def published(game: str) -> list[list[float]]:
        return [[float(PUBLISHED[game][agent])] for agent in ("pi_hiw", "n_cpl")]

    yield from _head(
        "First episode", "Without lives", "Late", "Late, no learning", "π-HIW", "N-CPL"
    )
    for game in TUNING_GAMES:
        cells = first(game), first(game, "no lives"), late(game, "frontier")
        if any(cells):
            yield _line(game, *cells, late(game, "no learning"), *published(game))

    yield from _head("Episodes", "Solved", "Steps of the first", "Steps of the last five")
    for game, variant, seed, _ in PARTS["mazes"]:
        if run := runs[game, variant, seed]:
            solved, steps = sum(r.score > 0 for r in run), [r.steps for r in run]
            yield _line(
                f"{game}, {variant}, seed {seed}", [len(run)], [solved], steps[:1], steps[-5:]
            )

    yield from _head("One episode", "π-HIW", "N-CPL")
    scores = {game: score for game in PUBLISHED for score in first(game, seeds=SEEDS[:1])}
    for game, score in scores.items():
        yield _line(game, [score], *published(game))
    wins = [[sum([scores[game]] > published(game)[i] for game in scores)] for i in (0, 1)]
    yield _line(f"Beaten, of {len(scores)}", [], *wins)

    results = [result for run in runs.values() for result in run]
    wrong = sum(result.score != result.logged_score for result in results)
    yield f"\nOf {len(results)} episodes, {wrong} scored otherwise when they were replayed."
    if atari := [result for result in results if result.game in PUBLISHED]:
        rate = statistics.median(result.rate for result in atari)
        memory = max(result.megabytes for result in atari)
        yield f"On Atari the median rate was {rate:.2f} of the emulator's, in at most {memory} MB."


def _head(*titles: str) -> list[str]:
    return [f"\n| Game | {' | '.join(titles)} |", "|---" * (len(titles) + 1) + "|"]


def _line(name: str, *cells: Sequence[float]) -> str:
    texts = ["; ".join(f"{x:,.0f}" if abs(x) >= 100 else f"{x:.3g}" for x in c) for c in cells]
    return f"| {name} | {' | '.join(texts)} |"


def main(arguments: Sequence[str]) -> None:
    if not arguments or arguments[0].startswith("-") or not set(arguments[1:]) <= set(PARTS):
        sys.exit(f"{__doc__}\nThe parts, all by default: {', '.join(PARTS)}.")
    path = Path(arguments[0])
    if runs := [run for part in arguments[1:] or PARTS for run in PARTS[part]]:
        start_tensorflow(threads=1)
    elif not path.exists():
        sys.exit(f"{path} does not exist")
    for run in runs:
        complete(path, run)
    print(*tables(read(path)), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
