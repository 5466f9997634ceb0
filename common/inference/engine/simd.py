"""Vectors of 16 floats for Numba, which does not keep a small array in registers by itself.

LLVM maps them onto whatever the processor has: one AVX-512 register, two AVX2 or four NEON ones.
A `count` limits a load or store to that many lanes, so arrays may have any length.
"""

import math
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16
HAS_MANY_REGISTERS = binding.get_host_cpu_features().get("avx512f", False)  # 32, each a vector.
_INT = ir.IntType(32)
_VECTOR, _INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INT, LANES)
_LEAST_EXPONENT = -87.0  # exp of it is the smallest normal float.


class _Vector(types.Type):
    pass


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_vector = _Vector("float32x16")


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _all(value: float, kind: Any = _VECTOR) -> Any:
    return kind([value] * LANES)


def _spread(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, LANES)(None), scalar, _INT(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    is_pointer = isinstance(kind, types.CPointer)
    data = array if is_pointer else context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _VECTOR.as_pointer())


def _whole_or_masked(builder: Any, count: Any) -> tuple[Any, Any]:
    """Two branches, and the mask of the second. Before AVX-512, masks are slow even when full."""
    mask = builder.icmp_signed("<", _INTS(list(range(LANES))), _spread(builder, count))
    return builder.if_else(builder.icmp_signed(">=", count, _INT(LANES)), likely=True), mask


def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    address = _address(context, builder, signature.args[0], *args[:2])
    result = cgutils.alloca_once(builder, _VECTOR)
    branches, mask = _whole_or_masked(builder, args[2])
    with branches as (whole, masked):
        with whole:
            builder.store(builder.load(address, align=4), result)
        with masked:
            name = "llvm.masked.load.v16f32.p0"
            builder.store(_call(builder, name, _VECTOR, address, _INT(4), mask, _all(0.0)), result)
    return builder.load(result)


def _exp(builder: Any, x: Any) -> Any:
    """For x <= 0: 2^n times a Taylor series of the remainder, right to a float's last digits."""
    floor = _all(_LEAST_EXPONENT)
    x = builder.select(builder.fcmp_ordered("<", x, floor), floor, x)
    number = _call(builder, "llvm.maxnum.v16f32", _VECTOR, x, floor)  # Not NaN, even if x is.
    n = _call(builder, "llvm.rint.v16f32", _VECTOR, builder.fmul(number, _all(1 / math.log(2))))
    high = 0.693359375  # ln 2 in two parts, of which the first multiplies exactly.
    for part in (high, math.log(2) - high):
        x = builder.fsub(x, builder.fmul(n, _all(part)))
    series = _all(0.0)
    for order in range(6, -1, -1):
        term = _all(1 / math.factorial(order))
        series = _call(builder, "llvm.fmuladd.v16f32", _VECTOR, series, x, term)
    exponent = builder.add(builder.fptosi(n, _INTS), _all(127, _INTS))
    return builder.fmul(series, builder.bitcast(builder.shl(exponent, _all(23, _INTS)), _VECTOR))


@intrinsic
def floats_at(_: Any, address: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], ir.FloatType().as_pointer())

    return types.CPointer(types.float32)(types.intp), emit


@intrinsic
def load(_: Any, array: Any, index: Any, count: Any) -> Any:
    """array.flat[index : index + count], filled up with zeros."""
    return _vector(array, types.intp, types.int32), _load


@intrinsic
def nonzero(_: Any, array: Any, index: Any, count: Any) -> Any:
    """A bit for each entry of array.flat[index : index + count] that is not 0."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        found = builder.fcmp_unordered("!=", _load(context, builder, signature, args), _all(0.0))
        return builder.zext(builder.bitcast(found, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(array, types.intp, types.int32), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any, count: Any) -> Any:
    """array.flat[index : index + count] = vector[:count]"""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = _address(context, builder, array, *args[:2])
        branches, mask = _whole_or_masked(builder, args[3])
        with branches as (whole, masked):
            with whole:
                builder.store(args[2], address, align=4)
            with masked:
                name = "llvm.masked.store.v16f32.p0"
                _call(builder, name, ir.VoidType(), args[2], address, _INT(4), mask)

    return types.none(array, types.intp, vector, types.int32), emit


@intrinsic
def add_product(_: Any, total: Any, scalar: Any, vector: Any) -> Any:
    """total + scalar * vector"""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        factor = _spread(builder, args[1])
        return _call(builder, "llvm.fmuladd.v16f32", _VECTOR, factor, args[2], args[0])

    return _vector(total, types.float32, vector), emit


@intrinsic
def exp(_: Any, vector: Any, largest: Any) -> Any:
    """exp(vector - largest)"""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return _exp(builder, builder.fsub(args[0], _spread(builder, args[1])))

    return _vector(vector, types.float32), emit


@intrinsic
def elu(_: Any, vector: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        is_negative = builder.fcmp_ordered("<", args[0], _all(0.0))
        return builder.select(is_negative, builder.fsub(_exp(builder, args[0]), _all(1.0)), args[0])

    return _vector(vector), emit
