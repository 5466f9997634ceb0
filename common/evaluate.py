"""Plays with a run's agent: python -m common.evaluate RUN --episodes=10 --video=play.mp4"""

import dataclasses
from typing import TYPE_CHECKING, ClassVar

from common import cli
from common.config import Settings, option
from common.outputs import output_path

if TYPE_CHECKING:
    from common.play import Episode


@dataclasses.dataclass(frozen=True, kw_only=True)
class OpenConfig(Settings):
    """What every command that opens a run folder takes."""

    POSITIONAL: ClassVar[str] = "run"

    run: str = option(".", "The run folder; it may be given without the flag's name.")
    env: str | None = option(
        None, "The game, in place of the run's. A module:Id must be repeated here, to be imported."
    )
    video: str | None = option(None, "Film what is played into this mp4 file.")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(OpenConfig):
    episodes: int = option(10, "Whole games to play.", at_least=1)
    seed: int = option(0, "Seed of the games and of the agent's choices.", at_least=0)
    search: bool | None = option(None, "Whether to search. None does so if the agent can.")
    best: bool = option(False, "Use best.weights.h5, and not the latest weights.")


def main(config: Config) -> list["Episode"]:
    """Prints the mean return with its interval, and returns the episodes."""
    # Imported late, so that --help and bad flags are answered at once.
    from common.film import film
    from common.randomness import stream
    from common.results.statistics import describe_mean
    from common.run import console
    from common.run.saved import SavedRun

    run = SavedRun(config.run, config.env)
    video = config.video and output_path("video", config.video, (".mp4",))
    player, episodes = run.player(config.search, config.best), []
    way = "with search" if run.searches(config.search) else "without search"
    console.say(f"{run.program} on {run.config.env}, {way}")
    for index in range(config.episodes):
        episodes.append(episode := player.play(stream(config.seed, "evaluation", index)))
        ending = ", cut by a time limit" if episode.capped else ""
        console.say(
            f"{index + 1}: return {episode.score:g} in {len(episode.actions):,} steps{ending}"
        )
    console.say(f"Mean return {describe_mean([episode.score for episode in episodes])}")
    if video:
        film(run.make_game(rendered=True), episodes, video, player.ends_at_lost_life)
        console.say(f"Video {video}")
    return episodes


if __name__ == "__main__":
    cli.run(Config, main)
