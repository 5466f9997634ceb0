"""Plays a run's best training episode again: python -m alphazero.replay RUN --video=best.mp4"""

import dataclasses
import json
from pathlib import Path

from common.evaluate import OpenConfig

from common import cli
from common.config import option
from common.errors import RunError, UsageError

BEST_EPISODE_FILE = "best_episode.json"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(OpenConfig):
    video: str | None = option(None, "Film the episode into this mp4 file.")


def main(config: Config) -> float:
    """Returns the return, which must be the one that was recorded."""
    from common.run.saved import SavedRun

    from common import film  # Late, so that --help and bad flags are answered at once.
    from common.play import Episode

    run = SavedRun(config.run, config.env)
    try:
        best = json.loads((run.folder / BEST_EPISODE_FILE).read_text(encoding="utf-8-sig"))
        episode = Episode(best["R_best"], False, best["seed_best"], best["a_best"], [])
    except (OSError, ValueError, KeyError, TypeError):
        raise UsageError(
            f"{run.folder} has no {BEST_EPISODE_FILE}; only planners with a network train"
        ) from None
    *_, play = film.replay(run.make_game(), episode)
    if play.score != episode.score:
        raise RunError("the best episode cannot be played again")
    print(f"Return {play.score:g} in {len(play.actions):,} moves, from the seed {episode.seed}")
    if config.video:
        film.film(run.make_game(rendered=True), [episode], Path(config.video).expanduser())
    return play.score


if __name__ == "__main__":
    cli.run(Config, main)
