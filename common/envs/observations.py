"""Turns whatever a game shows into what a network reads: a channels-last image or a vector."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from gymnasium import spaces

from common.errors import UsageError

IMAGE_SIZE = 84  # Larger images are shrunk to this.
MIN_IMAGE_SIZE = 20  # Smaller ones vanish in the convolutions, and are read as vectors.
MAX_CHANNELS = 16
MAX_ENTRIES = 10**7
_UNBOUNDED = 1e30

# Frames are tiny: OpenCV's threads would only take the learner's core.
cv2.setNumThreads(0)


@dataclasses.dataclass(frozen=True)
class ObservationSpec:
    """An observation is the last `history` frames, oldest first, joined on the last axis."""

    frame_shape: tuple[int, ...]
    dtype: np.dtype  # An image of uint8 is in 0..255, and one of float32 in 0..1 if it is bounded.
    history: int = 1
    pad_zeros: bool = False  # Zeros precede an episode, and not copies of its first frame.
    grid_shape: tuple[int, ...] | None = None  # Of a small grid within a vector, channels last,
    grid_start: int = 0  # and where its entries begin.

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
    """Copies each observation of a space into a frame of `shape` and `dtype`.

    Of a Dict it reads the parts of fixed size, and `left_out` names the others.
    """

    def __init__(self, space: spaces.Space, shrinks: bool = True, scales: bool = True) -> None:
        self.left_out: list[str] = []
        if (kept := self._fixed_part(space, "")) is None:
            raise UsageError(
                f"observations of {space} have no fixed size; wrap the game to give a Box"
            )
        self.space, self.scales = kept, scales
        self.image_axes = _image_axes(kept)
        self.dtype: np.dtype = np.dtype(np.float32)
        self.shape: tuple[int, ...] = (sum(map(_entries, leaves(kept))),)
        if self.image_axes:
            *size, channels = self._channels_last(np.empty(kept.shape or ())).shape
            self.shape = (*(min(side, IMAGE_SIZE) if shrinks else side for side in size), channels)
            if kept.dtype == np.uint8:
                self.dtype = np.dtype(np.uint8)
        if math.prod(self.shape) > MAX_ENTRIES:
            raise UsageError(
                f"observations of {space} would be read as {math.prod(self.shape):,} numbers, and "
                f"the limit is {MAX_ENTRIES:,}; wrap the game to give a smaller Box"
            )
        is_rearranged = self.image_axes and (self.image_axes[0] or self.shape != kept.shape)
        self._needs_only_a_copy = isinstance(kept, spaces.Box) and not is_rearranged
        self.scaling = self._find_scaling() if scales else None

    def __call__(self, observation: Any) -> np.ndarray:
        return self._scaled(self._copy(observation))

    def spec(self) -> ObservationSpec:
        spec, start = ObservationSpec(self.shape, self.dtype), 0
        for part in () if self.image_axes else leaves(self.space):
            if isinstance(part, spaces.Box | spaces.MultiBinary) and len(part.shape) in (2, 3):
                return dataclasses.replace(spec, grid_shape=(*part.shape, 1)[:3], grid_start=start)
            start += _entries(part)
        return spec

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and greatest value of each entry of a frame. They may be infinite."""
        box = spaces.flatten_space(self.space)
        assert isinstance(box, spaces.Box)
        if not self.image_axes:
            return self._scaled(box.low), self._scaled(box.high)
        is_scaled = self.scaling is not None
        low, high = (0, 1) if is_scaled else (box.low.min(), box.high.max())
        return np.full(self.shape, low), np.full(self.shape, high)

    def _copy(self, observation: Any) -> np.ndarray:
        if self._needs_only_a_copy:
            return np.array(observation, self.dtype, order="C").reshape(self.shape)
        if not self.image_axes:
            return np.array(spaces.flatten(self.space, observation), self.dtype)
        image = np.array(self._channels_last(np.asarray(observation)), self.dtype, order="C")
        if image.shape == self.shape:
            return image
        if self.scaling is not None:  # Or shrinking would round a picture of 0 and 1 to those.
            image = image.astype(np.float32)
        planes = [
            cv2.resize(plane, self.shape[1::-1], interpolation=cv2.INTER_AREA)
            for plane in cv2.split(image)
        ]
        return np.stack(planes, axis=-1)

    def _scaled(self, frame: np.ndarray) -> np.ndarray:
        if self.scaling is None:
            return frame
        low, span = self.scaling
        shares = (frame - low) / span
        return (
            np.rint(255 * shares.clip(0, 1)).astype(np.uint8) if self.dtype == np.uint8 else shares
        )

    def _find_scaling(self) -> tuple[np.ndarray, np.ndarray] | None:
        """What to subtract from each channel or entry, and to divide it by. None if nothing."""
        if self.image_axes:
            low, span = _pixel_range(self.space, self.image_axes)
            is_needless = not low.any() and (span == (255 if self.dtype == np.uint8 else 1)).all()
            return None if is_needless else (low, span)
        parts = list(leaves(self.space))
        # MiniGrid declares bytes for its small grid, but fills it with codes from 0 to 10.
        is_coded = "mission" in self.left_out
        is_picture = [bool(_image_axes(p)) or (_holds_bytes(p) and not is_coded) for p in parts]
        if not any(is_picture):
            return None
        ranges = [
            _pixel_range(p) if is_ else (0, 1) for p, is_ in zip(parts, is_picture, strict=True)
        ]
        low, span = np.repeat(np.array(ranges, np.float32), list(map(_entries, parts)), axis=0).T
        return low.copy(), span.copy()

    def _fixed_part(self, space: spaces.Space, name: str) -> spaces.Space | None:
        if _has_fixed_size(space):
            return space
        if not isinstance(space, spaces.Dict):
            self.left_out.append(name)
            return None
        parts = {k: self._fixed_part(v, f"{name}/{k}".lstrip("/")) for k, v in space.items()}
        kept = {key: part for key, part in parts.items() if part is not None}
        return spaces.Dict(kept) if kept else None

    def _channels_last(self, image: np.ndarray) -> np.ndarray:
        return np.atleast_3d(image).transpose(self.image_axes)


def leaves(space: spaces.Space) -> Iterator[spaces.Space]:
    """The simple spaces within Dicts and Tuples, in the order in which they are flattened."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for part in space.values() if isinstance(space, spaces.Dict) else space:
            yield from leaves(part)
    else:
        yield space


def is_image(space: spaces.Space) -> bool:
    return bool(_image_axes(space))


def _entries(space: spaces.Space) -> int:
    return int(spaces.flatdim(space))


def _has_fixed_size(space: spaces.Space) -> bool:
    try:
        return space.is_np_flattenable
    except NotImplementedError:  # A space of the game's own.
        return False


def _holds_bytes(space: spaces.Space) -> bool:
    """Whether it is a picture in 0..255 that is too small, or too deep, for convolutions."""
    is_grid = isinstance(space, spaces.Box) and len(space.shape) >= 2
    return is_grid and (space.low == 0).all() and (space.high == 255).all()  # type: ignore[attr-defined]


def _pixel_range(box: Any, axes: tuple[int, ...] = ()) -> tuple[np.ndarray, np.ndarray]:
    """The least value and the span: of each channel if `axes` are given. Unbounded is (0, 1)."""
    over = axes[:2] or None
    low, high = np.atleast_3d(box.low).min(over), np.atleast_3d(box.high).max(over)
    low, high = low.astype(float), high.astype(float)
    is_bounded = (low > -_UNBOUNDED) & (high < _UNBOUNDED) & (high > low)
    low, high = np.where(is_bounded, low, 0), np.where(is_bounded, high, 1)
    return low.astype(np.float32), (high - low).astype(np.float32)


def _image_axes(space: spaces.Space) -> tuple[int, ...]:
    """Where height, width and channels lie in an image space; () for any other space."""
    if isinstance(space, spaces.Box) and len(space.shape) in (2, 3):
        shape = (*space.shape, 1)[:3]
        for axes in ((0, 1, 2), (1, 2, 0)):
            height, width, channels = (shape[axis] for axis in axes)
            if min(height, width) >= MIN_IMAGE_SIZE and channels <= MAX_CHANNELS:
                return axes
    return ()
