"""Plays a run's best training episode again: python -m alphazero.replay RUN --video=best.mp4"""

import json

from common import cli
from common.errors import RunError, UsageError
from common.evaluate import OpenConfig as Config
from common.flags.outputs import output_path

BEST_EPISODE_FILE = "best_episode.json"


def main(config: Config) -> float:
    """Returns the return, which must be the one that was recorded."""
    run = config.open()
    from common.evaluation import film  # Late, so that --help and bad flags are answered at once.
    from common.play import Episode

    video = config.video and output_path("video", config.video, (".mp4",))
    try:
        best = json.loads((run.folder / BEST_EPISODE_FILE).read_text(encoding="utf-8-sig"))
        episode = Episode(best["R_best"], False, best["seed_best"], best["a_best"], [])
    except OSError, ValueError, KeyError, TypeError:
        raise UsageError(
            f"{run.folder} has no {BEST_EPISODE_FILE}; only one-player AlphaZero keeps one"
        ) from None
    *_, play = film.replay(run.make_game(), episode)
    if play.score != episode.score:
        raise RunError("the best episode cannot be played again")
    print(f"Return {play.score:g} in {len(play.actions):,} moves, from the seed {episode.seed}")
    if video:
        film.film(run.make_game(rendered=True), [episode], video)
    return play.score


if __name__ == "__main__":
    cli.run(Config, main)
