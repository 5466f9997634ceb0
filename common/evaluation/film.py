"""Films episodes by replaying them, so that drawing never touches a game that an agent uses."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from common.envs.game import Game
from common.envs.global_generators import given_back
from common.envs.playthrough import Playthrough
from common.errors import RunError, describe
from common.evaluation.video import Video
from common.play import Episode
from common.run import console

RENDERED = {"render_mode": "rgb_array"}  # The keyword argument of a game that is to be filmed.
DEFAULT_FPS = 15
LEAST_HEIGHT = 200
_ENTRIES_SHOWN = 10


def film(
    game: Game,
    episodes: Sequence[Episode],
    path: Path,
    ends_at_lost_life: bool = False,
    fps: float | None = None,
) -> None:
    """One mp4, with a frame for each episode's start and one for each of its steps."""
    fps = fps or game.env.metadata.get("render_fps") or DEFAULT_FPS
    with _without_a_display(), given_back(), contextlib.ExitStack() as cleanup:
        video = None
        for episode in episodes:
            for play in replay(game, episode, ends_at_lost_life):
                frame = _picture(play)
                if video is None:
                    scale = -(-LEAST_HEIGHT // len(frame))
                    height, width = (side * scale + side * scale % 2 for side in frame.shape[:2])
                    video = Video(path, (height, width), fps)
                    cleanup.callback(video.close)
                video.add(cv2.resize(frame, (width, height), interpolation=cv2.INTER_NEAREST))


@contextlib.contextmanager
def _without_a_display() -> Iterator[None]:
    """For pygame. Some games draw nothing under its video driver "dummy"."""
    wanted = {"SDL_VIDEODRIVER": "offscreen", "SDL_AUDIODRIVER": "dummy"}
    added = {name: value for name, value in wanted.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


def replay(game: Game, episode: Episode, ends_at_lost_life: bool = False) -> Iterator[Playthrough]:
    """The game at the episode's start, and after each of its steps."""
    play = Playthrough(game, np.random.default_rng(0), ends_at_lost_life)
    play.reset(episode.seed)
    yield play
    for action in episode.actions:
        if play.over:
            break
        if play.needs_start:
            play.start()
        play.step(action)
        yield play
    if (score := play.score_of(episode.seat)) != episode.score:
        console.warn(
            f"{game.name} does not repeat an episode from its seed and actions; the replay "
            f"scores {score:g}, and the episode scored {episode.score:g}"
        )


def _as_rgb_bytes(picture: np.ndarray) -> np.ndarray:
    """A game may draw floats in 0..1, in grey, or with a fourth channel."""
    is_share = picture.dtype.kind in "fb" and picture.max() <= 1
    picture = np.atleast_3d(np.rint(picture * 255.0) if is_share else picture)
    channels = [0, 1, 2] if picture.shape[2] >= 3 else [0] * 3
    return np.ascontiguousarray(picture[..., channels].clip(0, 255), np.uint8)


def _picture(play: Playthrough) -> np.ndarray:
    """What the game draws. Failing that, its observation: as an image, or written out."""
    game, frame = play.game, play.frames[-1]
    if "rgb_array" in game.env.metadata.get("render_modes", ()):
        try:
            return _as_rgb_bytes(np.asarray(game.env.render()))
        except Exception as error:
            raise RunError(f"{game.name} cannot draw itself: {describe(error)}") from error
    if game.spec.is_image:
        shown = frame if frame.shape[-1] == 3 else frame[..., [-1] * 3]
        return cv2.normalize(shown, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    lines = [f"step {game.elapsed}   return {play.score:.4g}"]
    lines += [f"action {np.round(action, 2)}" for action in play.actions[-1:]] or [""]
    lines += [f"x[{i}] = {frame[i]:.4g}" for i in np.flatnonzero(frame)[:_ENTRIES_SHOWN]]
    card = np.full((320, 400, 3), 255, np.uint8)
    for row, line in enumerate(lines, start=1):
        cv2.putText(card, line, (12, 25 * row), cv2.FONT_HERSHEY_SIMPLEX, 0.6, 0, 1, cv2.LINE_AA)
    return card
