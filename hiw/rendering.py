"""Pictures of a planning step: the frame, its tiles, and the look-ahead laid over the frame."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from common.evaluation.video import Video
from hiw.config import Config
from hiw.planning.atoms import atoms_in
from hiw.planning.tree import Node, Tree

DEFAULT_FPS = 8
PANEL_HEIGHT = 420
_GAP = 4
_CAPTION_HEIGHT = 28


class Camera:
    """Films episodes into videos/ of the run folder, a frame for each planning step."""

    def __init__(self, config: Config) -> None:
        assert config.run_dir is not None
        self._config = config
        self._folder = Path(config.run_dir) / "videos"
        self._video: Video | None = None

    def film(self, episode: int, tree: Tree, score: float, beam: Sequence[Node]) -> None:
        frame = draw_step(tree, self._config, score, beam)
        if self._video is None:
            resumed = f"_from_step{tree.root.depth}" if tree.root.depth else ""
            path = self._folder / f"episode{episode:06d}{resumed}.mp4"
            self._video = Video(path, frame.shape, self._config.render_fps or DEFAULT_FPS)
        self._video.add(frame)

    def close(self) -> None:
        """Ends the present video."""
        if self._video is not None:
            self._video.close()
            self._video = None


def draw_step(tree: Tree, config: Config, score: float, beam: Sequence[Node] = ()) -> np.ndarray:
    """One RGB picture, with a captioned panel for each view. A `beam` is shown for its tree."""
    root = tree.root
    depth = max(node.depth for node in tree.nodes) - root.depth
    panels = {f"step {root.depth}, return {score:g}": _picture(root)}
    if root.abstract and not config.high_level_features:  # Otherwise there are no tiles.
        panels["high-level tiles"] = _tiles(root, config)
    if beam:
        # Nodes in other rooms or scenes would only smear the picture.
        near = [node for node in beam if np.mean(_picture(node) != _picture(beam[0])) < 0.1]
        panels[f"the frontier, {beam[0].depth - root.depth} steps ahead"] = _look_ahead(near)
    else:
        panels[f"{len(tree.nodes)} nodes, {depth} steps ahead"] = _look_ahead(tree.nodes)
    height, width, _ = _picture(root).shape
    size = (2 * round(PANEL_HEIGHT * width / height / 2), PANEL_HEIGHT)
    return np.hstack([_panel(image, caption, size) for caption, image in panels.items()])


def _picture(node: Node) -> np.ndarray:
    if node.state.screen is not None:
        return node.state.screen
    frame = node.state.frames[-1]
    if frame.dtype != np.uint8:
        frame = (255 * (frame - frame.min()) / (np.ptp(frame) or 1)).astype(np.uint8)
    return frame if frame.shape[2] == 3 else frame[..., -1:].repeat(3, axis=2)


def _tiles(node: Node, config: Config) -> np.ndarray:
    rows, columns = config.downsampling_tiles_h, config.downsampling_tiles_w
    values, places = np.divmod(atoms_in(node.abstract), rows * columns)
    grey = np.zeros(rows * columns, np.uint8)
    grey[places] = values * 255 // max(config.downsampling_pix_values - 1, 1)
    return grey.reshape(rows, columns, 1).repeat(3, axis=2)


def _look_ahead(nodes: Sequence[Node]) -> np.ndarray:
    """The first node, with what the others show differently; the further ahead, the fainter."""
    now = _picture(nodes[0])
    background = np.median(now.reshape(-1, 3), axis=0).astype(np.uint8)
    canvas = now.copy()
    for node in sorted(nodes[1:], key=lambda node: -node.depth):
        future = _picture(node)
        rows, columns = np.nonzero(cv2.absdiff(future, now).sum(axis=2, dtype=np.uint16))
        # Where something has only gone away, there is nothing to paint.
        appeared = (future[rows, columns] != background).any(axis=1)
        at = rows[appeared], columns[appeared]
        opacity = 0.3 + 0.45 * 0.85 ** (node.depth - nodes[0].depth)
        canvas[at] = opacity * future[at] + (1 - opacity) * now[at]
    return canvas


def _panel(image: np.ndarray, caption: str, size: tuple[int, int]) -> np.ndarray:
    panel = cv2.resize(image, size, interpolation=cv2.INTER_NEAREST)
    panel = cv2.copyMakeBorder(
        panel, _CAPTION_HEIGHT, _GAP, _GAP, _GAP, cv2.BORDER_CONSTANT, value=(40, 40, 40)
    )
    cv2.putText(
        panel, caption, (8, 19), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255), 1, cv2.LINE_AA
    )
    return panel
