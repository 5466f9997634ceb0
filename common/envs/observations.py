"""Turns whatever a game shows into what a network reads: a channels-last image or a vector."""

import dataclasses
from typing import Any

import cv2
import numpy as np
from gymnasium import spaces

from common.errors import UsageError

IMAGE_SIZE = 84  # Larger images are shrunk to this.
MIN_IMAGE_SIZE = 20  # Smaller ones vanish in the convolutions, and are read as vectors.
MAX_CHANNELS = 16

# Frames are tiny: OpenCV's threads would only take the learner's core.
cv2.setNumThreads(0)


@dataclasses.dataclass(frozen=True)
class ObservationSpec:
    """An observation is the last `history` frames, oldest first, joined on the last axis."""

    frame_shape: tuple[int, ...]
    dtype: np.dtype
    history: int = 1
    pad_zeros: bool = False  # Zeros precede an episode, and not copies of its first frame.

    @property
    def is_image(self) -> bool:
        return len(self.frame_shape) == 3

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.frame_shape[:-1], self.frame_shape[-1] * self.history)

    def first_stack(self, frame: np.ndarray) -> tuple[np.ndarray, ...]:
        padding = np.zeros_like(frame) if self.pad_zeros else frame
        return (*[padding] * (self.history - 1), frame)


class FrameEncoder:
    """Copies each observation of a space into a frame of `shape` and `dtype`."""

    def __init__(self, space: spaces.Space, shrinks: bool = True) -> None:
        if not space.is_np_flattenable:
            raise UsageError(
                f"observations of {space} have no fixed size; wrap the game to give a Box"
            )
        self._space = space
        self._image_axes = _image_axes(space)
        self.dtype: np.dtype = np.dtype(np.float32)
        self.shape: tuple[int, ...] = (spaces.flatdim(space),)
        if self._image_axes:
            *size, channels = self._channels_last(np.empty(space.shape or ())).shape
            self.shape = (*(min(side, IMAGE_SIZE) if shrinks else side for side in size), channels)
            if space.dtype == np.uint8:
                self.dtype = np.dtype(np.uint8)
        is_rearranged = self._image_axes and (self._image_axes[0] or self.shape != space.shape)
        self._needs_only_a_copy = isinstance(space, spaces.Box) and not is_rearranged

    def __call__(self, observation: Any) -> np.ndarray:
        if self._needs_only_a_copy:
            return np.array(observation, self.dtype, order="C").reshape(self.shape)
        if not self._image_axes:
            return np.array(spaces.flatten(self._space, observation), self.dtype)
        image = np.array(self._channels_last(np.asarray(observation)), self.dtype, order="C")
        if image.shape == self.shape:
            return image
        planes = [
            cv2.resize(plane, self.shape[1::-1], interpolation=cv2.INTER_AREA)
            for plane in cv2.split(image)
        ]
        return np.stack(planes, axis=-1)

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and greatest value of each entry of a frame. They may be infinite."""
        box = spaces.flatten_space(self._space)
        assert isinstance(box, spaces.Box)
        if self._image_axes:
            return np.full(self.shape, box.low.min()), np.full(self.shape, box.high.max())
        return box.low, box.high

    def _channels_last(self, image: np.ndarray) -> np.ndarray:
        return np.atleast_3d(image).transpose(self._image_axes)


def _image_axes(space: spaces.Space) -> tuple[int, ...]:
    """Where height, width and channels lie in an image space; () for any other space."""
    if isinstance(space, spaces.Box) and len(space.shape) in (2, 3):
        shape = (*space.shape, 1)[:3]
        for axes in ((0, 1, 2), (1, 2, 0)):
            height, width, channels = (shape[axis] for axis in axes)
            if min(height, width) >= MIN_IMAGE_SIZE and channels <= MAX_CHANNELS:
                return axes
    return ()
