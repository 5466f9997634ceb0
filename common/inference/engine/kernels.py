"""The engine's arithmetic, on rows of float32 and [inputs, outputs] kernels."""

import functools
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from common.inference.engine.simd import (
    HAS_MANY_REGISTERS,
    LANES,
    add_product,
    elu,
    exp,
    floats_at,
    load,
    nonzero,
    store,
)
from common.machine import compiled

Pointer = Any  # To floats.

KINDS = ("dense", "conv", "sum", "norm", "unit_range")
_DENSE, _CONV, _SUM, _NORM = range(4)
_RELU, _ELU, _TANH, _SOFTMAX = range(1, 5)  # As in `stages.ACTIVATIONS`.

# `source` and `out` are places in a row, and `table` is where its index table starts.
_FIELDS = ("kind", "activation", "source", "inputs", "out", "size", "channels", "groups", "table")
INSTRUCTION = np.dtype([*((name, np.int32) for name in _FIELDS), ("constant", np.float32)])

_kernel = functools.partial(compiled.kernel, fastmath={"contract", "reassoc"})


@compiled.compiled
def point_at(kernel: np.ndarray, bias: np.ndarray, addresses: np.ndarray, index: int) -> None:
    is_plain = kernel.flags.c_contiguous and bias.flags.c_contiguous
    if not (is_plain and kernel.itemsize == bias.itemsize == 4):
        raise ValueError("weights must be contiguous float32")
    addresses[index, 0], addresses[index, 1] = kernel.ctypes.data, bias.ctypes.data


@functools.partial(_kernel, nogil=True)
def run(
    instructions: np.ndarray,
    tables: np.ndarray,
    addresses: np.ndarray,
    rows: np.ndarray,
    count: int,
) -> None:
    """Follows a `common.inference.engine.program.Program` for the first `count` rows."""
    for index in range(len(instructions)):
        op = instructions[index]
        table = tables[op.table :]
        kernel, bias = floats_at(addresses[index, 0]), floats_at(addresses[index, 1])
        if op.kind <= _CONV and not addresses[index, 0]:
            raise ValueError("no weights have been loaded")
        is_batched = op.kind == _DENSE and count > 2
        if is_batched or op.kind == _CONV:
            _multiply(op, kernel, bias, table, rows, count)
        for row in range(count):
            x, out = rows[row, op.source :][: op.inputs], rows[row, op.out :][: op.size]
            if op.kind == _DENSE and not is_batched:
                _dense(kernel, bias, x, out)
            elif op.kind == _SUM:
                _sum(rows[row], table[: 3 * op.inputs], op.constant, out)
            elif op.kind == _NORM:
                _normalise(op, kernel, bias, x, out)
            elif op.kind > _NORM:
                _to_unit_range(x, op.constant, out)
            _activate(out, op.activation)


@functools.partial(_kernel, inline="always")
def _weights(kernel: Pointer, at: int, end: int) -> Any:
    """Reads on into the kernel's next row, which saves a mask. Those lanes are never stored."""
    return load(kernel, at, min(end - at, LANES))


@_kernel
def _dense(kernel: Pointer, bias: Pointer, x: np.ndarray, out: np.ndarray) -> None:
    """For one sample memory is the limit, so the kernel's rows for inputs of 0 are not fetched."""
    width, end = len(out), len(out) * len(x)
    for j in range(0, width, 4 * LANES):
        n0, n1, n2, n3 = width - j, width - j - LANES, width - j - 2 * LANES, width - j - 3 * LANES
        y0, y1 = load(bias, j, n0), load(bias, j + LANES, n1)
        y2, y3 = load(bias, j + 2 * LANES, n2), load(bias, j + 3 * LANES, n3)
        for start in range(0, len(x), LANES):
            pending = nonzero(x, start, len(x) - start)
            while pending:
                i = start + trailing_zeros(pending)
                pending &= pending - 1
                at = i * width + j
                y0 = add_product(y0, x[i], _weights(kernel, at, end))
                if n1 > 0:
                    y1 = add_product(y1, x[i], _weights(kernel, at + LANES, end))
                    y2 = add_product(y2, x[i], _weights(kernel, at + 2 * LANES, end))
                    y3 = add_product(y3, x[i], _weights(kernel, at + 3 * LANES, end))
        for k, y in ((0, y0), (LANES, y1), (2 * LANES, y2), (3 * LANES, y3)):
            if k < n0:
                store(out, j + k, y, n0 - k)


@_kernel
def _multiply(
    op: Any, kernel: Pointer, bias: Pointer, table: np.ndarray, rows: np.ndarray, count: int
) -> None:
    """out[p, f] = bias[f] + sum over k of x[corners[p] + offsets[k]] kernel[k, f].

    A dense layer is one patch a row. Six patches at a time keep the multipliers busy, and
    so does a second vector of filters, z, where the processor has the registers for it.
    """
    filters, patches = op.channels, op.size // op.channels
    corners, offsets, last = table[:patches], table[patches:][: op.inputs], count * patches - 1

    def patch(p: int) -> tuple[np.ndarray, np.ndarray]:
        row, at = divmod(np.uint32(min(p, last)), np.uint32(patches))
        return rows[row, corners[at] :], rows[row, op.out + at * filters :]

    for f in range(0, filters, 2 * LANES if HAS_MANY_REGISTERS else LANES):
        lanes, end = filters - f, len(offsets) * filters
        has_second = HAS_MANY_REGISTERS and lanes > LANES
        for p in range(0, last + 1, 6):
            (x0, o0), (x1, o1), (x2, o2) = patch(p), patch(p + 1), patch(p + 2)
            (x3, o3), (x4, o4), (x5, o5) = patch(p + 3), patch(p + 4), patch(p + 5)
            y0 = y1 = y2 = y3 = y4 = y5 = load(bias, f, lanes)
            z0 = z1 = z2 = z3 = z4 = z5 = load(bias, f + LANES, lanes - LANES) if has_second else y0
            for k in range(len(offsets)):
                w, i = _weights(kernel, k * filters + f, end), offsets[k]
                y0, y1 = add_product(y0, x0[i], w), add_product(y1, x1[i], w)
                y2, y3 = add_product(y2, x2[i], w), add_product(y3, x3[i], w)
                y4, y5 = add_product(y4, x4[i], w), add_product(y5, x5[i], w)
                if has_second:
                    w = _weights(kernel, k * filters + f + LANES, end)
                    z0, z1 = add_product(z0, x0[i], w), add_product(z1, x1[i], w)
                    z2, z3 = add_product(z2, x2[i], w), add_product(z3, x3[i], w)
                    z4, z5 = add_product(z4, x4[i], w), add_product(z5, x5[i], w)
            for out, y in ((o0, y0), (o1, y1), (o2, y2), (o3, y3), (o4, y4), (o5, y5)):
                store(out, f, y, lanes)
            if has_second:
                for out, z in ((o0, z0), (o1, z1), (o2, z2), (o3, z3), (o4, z4), (o5, z5)):
                    store(out, f + LANES, z, lanes - LANES)


@_kernel
def _sum(row: np.ndarray, runs: np.ndarray, factor: float, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = 0
    for at in range(0, len(runs), 3):
        source, target, length = runs[at], runs[at + 1], runs[at + 2]
        if length == 1:
            out[target] += factor * row[source]
            continue
        for i in range(0, length, LANES):
            total, term = load(out, target + i, length - i), load(row, source + i, length - i)
            store(out, target + i, add_product(total, factor, term), length - i)


@_kernel
def _normalise(op: Any, scale: Pointer, bias: Pointer, x: np.ndarray, out: np.ndarray) -> None:
    size = len(x) // op.groups
    for start in range(0, len(x), size):
        group, result = x[start : start + size], out[start : start + size]
        total = squares = np.float32(0)
        for i in range(size):
            total += group[i]
        mean = total / np.float32(size)
        for i in range(size):
            squares += (group[i] - mean) * (group[i] - mean)
        factor = np.float32(1 / np.sqrt(squares / size + op.constant))
        for i in range(size):
            result[i] = (group[i] - mean) * factor
    for start in range(0, len(out), op.channels):
        pixel = out[start:]
        for i in range(op.channels):
            pixel[i] = pixel[i] * scale[i] + bias[i]


@_kernel
def _to_unit_range(x: np.ndarray, least: float, out: np.ndarray) -> None:
    low = high = x[0]
    for i in range(len(x)):
        low, high = min(low, x[i]), max(high, x[i])
    factor = np.float32(1) / max(high - low, least)
    for i in range(len(x)):
        out[i] = (x[i] - low) * factor


@_kernel
def _activate(x: np.ndarray, activation: int) -> None:
    """A NaN stays."""
    if activation == _RELU:
        for i in range(len(x)):
            x[i] = np.float32(0) if x[i] < 0 else x[i]
    elif activation == _ELU:
        for i in range(0, len(x), LANES):
            store(x, i, elu(load(x, i, len(x) - i)), len(x) - i)
    elif activation == _TANH:
        for i in range(len(x)):
            x[i] = np.tanh(x[i])
    elif activation == _SOFTMAX:
        best, total = x[0], np.float32(0)
        for i in range(len(x)):
            best = max(best, x[i])
        for i in range(0, len(x), LANES):
            store(x, i, exp(load(x, i, len(x) - i), best), len(x) - i)
        for i in range(len(x)):
            total += x[i]
        for i in range(len(x)):
            x[i] /= total


@compiled.compiled
def join(parts: tuple[np.ndarray, ...], out: np.ndarray) -> None:
    """Lays arrays of one type end to end, as floats."""
    for part in parts:
        source = part.ravel()
        for i in range(len(source)):
            out[i] = source[i]
        out = out[len(source) :]
