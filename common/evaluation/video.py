"""Streams frames into an mp4 file. Needs no display, and holds no frame in memory."""

import subprocess
from pathlib import Path

import imageio_ffmpeg
import numpy as np

from common.errors import RunError
from common.run.signals import shielded_children


class Video:
    """Takes RGB uint8 frames of one even-sided shape."""

    def __init__(self, path: Path, shape: tuple[int, ...], fps: float) -> None:
        self._path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        source = f"-f rawvideo -pix_fmt rgb24 -s {shape[1]}x{shape[0]} -r {fps} -i -"
        encoding = "-c:v libx264 -preset veryfast -pix_fmt yuv420p -threads 1"
        options = f"-y -loglevel quiet {source} {encoding}".split()
        command = [imageio_ffmpeg.get_ffmpeg_exe(), *options, f"file:{path}"]
        with shielded_children():  # However we end, it sees its input close and finishes the file.
            self._encoder = subprocess.Popen(command, stdin=subprocess.PIPE)

    def add(self, frame: np.ndarray) -> None:
        assert self._encoder.stdin is not None
        try:
            self._encoder.stdin.write(frame.tobytes())
        except BrokenPipeError:
            raise RunError(f"the encoder of {self._path} stopped; is the disk full?") from None

    def close(self) -> None:
        self._encoder.communicate()
        if self._encoder.returncode:
            raise RunError(f"the encoder could not write {self._path}")
