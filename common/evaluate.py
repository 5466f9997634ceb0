"""Plays with a run's agent: python -m common.evaluate RUN --episodes=10 --video=play.mp4"""

import dataclasses
import sys
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from common import cli
from common.errors import UsageError
from common.flags.options import LARGEST_SEED, opponent_rollouts
from common.flags.outputs import output_path
from common.flags.settings import Settings, option

if TYPE_CHECKING:
    from common.evaluation.saved import SavedRun
    from common.play import Episode


@dataclasses.dataclass(frozen=True, kw_only=True)
class OpenConfig(Settings):
    """What every command that opens a run folder takes."""

    POSITIONAL: ClassVar[str] = "run"

    run: str | None = option(None, "The run folder; it may be given without the flag's name.")
    env: str | None = option(
        None,
        "The game, in place of the run's. A module:Id must be repeated here, to be imported.",
        names_code=True,
    )
    torso: str | None = option(
        None, "The run's own --torso. It must be repeated here, to be imported.", names_code=True
    )
    trust: tuple[str, ...] | None = option(
        None, "Modules that the run names, and that may be imported without repeating its flags."
    )
    video: str | None = option(None, "Film what is played into this mp4 file.")

    def open(self) -> SavedRun:
        """Call this before importing anything more."""
        if self.run is None:
            raise UsageError("name the run folder, as in: python -m common.evaluate runs/NAME")
        # From within the folder, a stranger's cv2.py would be imported in place of the library.
        folder = Path(self.run).expanduser().resolve()
        inside = [entry for entry in sys.path if Path(entry).resolve() == folder]
        sys.path[:] = [entry for entry in sys.path if entry not in inside]
        if self.env or self.torso or self.trust or Path(__file__).is_relative_to(folder):
            sys.path += inside
        from common.evaluation.saved import SavedRun

        return SavedRun(self.run, self.trust or (), env=self.env, torso=self.torso)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(OpenConfig):
    episodes: int = option(10, "Whole games to play.", at_least=1)
    seed: int = option(
        0, "Seed of the games and of the agent's choices.", at_least=0, at_most=LARGEST_SEED
    )
    search: bool | None = option(None, "Whether to search. None does so if the agent can.")
    best: bool = option(False, "Use best.weights.h5, and not the latest weights.")
    opponent: str | None = option(
        None,
        "In a game of two players, the other one: random, uct, human (you, in the terminal), or "
        "another run's folder. None is the opponent of the run's own evaluations.",
    )
    opponent_rollouts: int = opponent_rollouts()
    random_opening: int | None = option(
        None,
        "With two players, the random moves that begin each pair of games. None is 2 against "
        "another run, which would otherwise repeat one game, and else 0.",
        at_least=0,
    )


def main(config: Config) -> list[Episode]:
    """Prints the mean return, or the wins, draws and losses, and returns the episodes."""
    run = config.open()
    # Imported late, so that --help and bad flags are answered at once.
    from common.evaluation.film import film
    from common.evaluation.match import Match
    from common.randomness import stream
    from common.results.statistics import describe_mean
    from common.run import console

    video = config.video and output_path("video", config.video, (".mp4",))
    match = Match.of(config, run)
    player, episodes = run.player(config.search, config.best), []
    way = "with search" if run.searches(config.search) else "without search"
    console.say(f"{run.program} on {run.config.env}, {way}")
    if caveat := run.caveat():
        console.say(caveat)
    if match:
        episodes = match.play(player)
    else:
        for index in range(config.episodes):
            episodes.append(episode := player.play(stream(config.seed, "evaluation", index)))
            ending = ", cut by a time limit" if episode.capped else ""
            console.say(
                f"{index + 1}: return {episode.score:g} in {len(episode.actions):,} steps{ending}"
            )
        console.say(f"Mean return {describe_mean([episode.score for episode in episodes])}")
    if video and episodes:
        film(run.make_game(rendered=True), episodes, video, player.ends_at_lost_life)
        console.say(f"Video {video}")
    return episodes


if __name__ == "__main__":
    cli.run(Config, main)
