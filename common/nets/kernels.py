"""The evaluator's arithmetic, on flat float32 arrays and [inputs, outputs] kernels."""

import numba
import numpy as np

from common.distributions import softmax
from common.nets.simd import LANES, add_product, load, store

ACTIVATIONS = ("linear", "relu", "tanh", "softmax")
_LINEAR, _RELU, _TANH = range(3)


@numba.njit(cache=True, fastmath={"contract"})
def dense(
    kernel: np.ndarray, bias: np.ndarray, x: np.ndarray, activation: int, out: np.ndarray
) -> None:
    """Memory is the limit here, so the kernel's rows for inputs of 0 are never fetched."""
    active, count = np.empty(len(x), np.uint32), 0
    for i in range(len(x)):
        active[count] = i
        count += x[i] != 0
    for j in range(len(out)):
        out[j] = bias[j]
    for at in range(0, count - 3, 4):
        a, b, c, d = active[at], active[at + 1], active[at + 2], active[at + 3]
        xa, xb, xc, xd = x[a], x[b], x[c], x[d]
        for j in range(len(out)):
            out[j] += xa * kernel[a, j] + xb * kernel[b, j] + xc * kernel[c, j] + xd * kernel[d, j]
    for i in active[count - count % 4 : count]:
        for j in range(len(out)):
            out[j] += x[i] * kernel[i, j]
    _activate(out, activation)


@numba.njit(cache=True)
def convolve(
    kernel: np.ndarray,
    bias: np.ndarray,
    x: np.ndarray,
    activation: int,
    out: np.ndarray,
    corners: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """out[p, f] = bias[f] + sum over k of x[corners[p] + offsets[k]] kernel[k, f].

    Needs a multiple of LANES filters. Six patches at a time keep the multipliers busy.
    """
    filters, last = len(bias), len(corners) - 1
    for f in range(0, filters, LANES):
        for p0 in range(0, last + 1, 6):
            p1, p2, p3 = min(p0 + 1, last), min(p0 + 2, last), min(p0 + 3, last)
            p4, p5 = min(p0 + 4, last), min(p0 + 5, last)
            x0, x1, x2 = x[corners[p0] :], x[corners[p1] :], x[corners[p2] :]
            x3, x4, x5 = x[corners[p3] :], x[corners[p4] :], x[corners[p5] :]
            y0 = y1 = y2 = y3 = y4 = y5 = load(bias, f)
            for k in range(len(offsets)):
                w, i = load(kernel, k * filters + f), offsets[k]
                y0, y1 = add_product(y0, x0[i], w), add_product(y1, x1[i], w)
                y2, y3 = add_product(y2, x2[i], w), add_product(y3, x3[i], w)
                y4, y5 = add_product(y4, x4[i], w), add_product(y5, x5[i], w)
            for p, y in ((p0, y0), (p1, y1), (p2, y2), (p3, y3), (p4, y4), (p5, y5)):
                store(out, p * filters + f, y)
    _activate(out, activation)


@numba.njit(cache=True)
def _activate(values: np.ndarray, activation: int) -> None:
    if activation == _RELU:
        for i in range(len(values)):
            values[i] = np.float32(0) if values[i] < 0 else values[i]  # A NaN stays.
    elif activation != _LINEAR:
        results = np.tanh(values) if activation == _TANH else softmax(values, 1.0)
        for i in range(len(values)):
            values[i] = results[i]


@numba.njit(cache=True)
def join(parts: tuple[np.ndarray, ...], out: np.ndarray) -> None:
    """Lays arrays of one type end to end, as floats."""
    for part in parts:
        source = part.ravel()
        for i in range(len(source)):
            out[i] = source[i]
        out = out[len(source) :]
