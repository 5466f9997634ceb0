"""Refuses, before anything is built, the sizes that would not fit into memory."""

import math
from collections.abc import Sequence

from common.envs.observations import ObservationSpec
from common.errors import UsageError
from common.machine.cpus import usable_memory

_RECORD_BYTES = 64  # What a replay keeps beside each frame, at the least.
_WEIGHT_BYTES = 24  # The weight, its gradient, two moments, a target copy and an acting copy.
_ACTIVATION_BYTES = 12  # The value, what its gradient needs, and that gradient.
WORKER_BYTES = 100 * 10**6


def require_memory(needed: float, what: str, flags: str) -> None:
    if needed > (usable := usable_memory()):
        raise UsageError(
            f"{what} needs {needed / 1e9:,.1f} GB, and this machine or job has "
            f"{usable / 1e9:.1f} GB; lower {flags}"
        )


def frame_bytes(spec: ObservationSpec, capacity: int, flag: str, beside: int = 0) -> int:
    """The memory of a full replay's frames, and of the bytes `beside` each. Refuses too much."""
    needed = capacity * (math.prod(spec.frame_shape) * spec.dtype.itemsize + beside)
    require_memory(
        needed + capacity * _RECORD_BYTES, f"a replay of {capacity:,} frames", f"--{flag}"
    )
    return needed


def require_update_fits(
    spec: ObservationSpec, widths: Sequence[int], rows: int, flags: str, copies: int = 1
) -> None:
    """For `copies` of a network whose dense layers have these `widths`, the output included."""
    sizes = [math.prod(spec.shape), *widths]
    weights = sum(a * b for a, b in zip(sizes, widths, strict=False))
    if spec.is_image:  # Convolutions leave the first dense layer far fewer inputs.
        weights -= sizes[0] * widths[0] * 9 // 10
    needed = weights * _WEIGHT_BYTES + rows * sum(sizes) * _ACTIVATION_BYTES
    require_memory(copies * needed, f"an update of this network on {rows:,} rows", flags)
