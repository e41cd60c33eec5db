"""A number type for numba that holds WIDTH floats, so that scalar-looking code runs on SIMD units.

LLVM splits it over whatever registers the processor has. Its own vectoriser cannot keep a sum over
units in registers when the number of units is known only at run time.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.extending import lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array

from gccore.base.jit import Kernel, helper

WIDTH = 32  # four AVX2 registers: enough independent work to hide an addition's latency
NARROW = 8  # of a running sum, so that a network's worth of them stays in the first cache

Lanes = Any  # WIDTH floats, inside a kernel

intrinsic: Callable[[Kernel], Kernel] = extending.intrinsic  # callers leave out the first argument

_FLOATS, _INTEGERS = (ir.VectorType(element, WIDTH) for element in (ir.FloatType(), ir.IntType(32)))
_FUSE = ("contract",)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    single = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(None), single, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _define(function: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    """Teach numba a function of two arguments, of which one may be a plain number."""

    def result(left: Any, right: Any) -> Any:
        return _lanes if _lanes in (left, right) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *map(partial(_spread, context, builder), values, signature.args))

    type_callable(function)(lambda context: result)
    for pair in ((_lanes, _lanes), (_lanes, types.Number), (types.Number, _lanes)):
        lower_builtin(function, *pair)(lower)


for _name, _code in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _define(
            getattr(operator, _prefix + _name),
            partial(getattr(ir.IRBuilder, _code), flags=_FUSE),
        )
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))
_define(min, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), b, a))
_define(operator.gt, lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">", a, b), _FLOATS))


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """That number in every lane."""
    return _lanes(number), lambda context, builder, _, args: _spread(
        context, builder, args[0], number
    )


@intrinsic
def as_lanes(_: Any, array: Any) -> Any:
    """A view of a contiguous float32 array whose last axis is a multiple of WIDTH long."""
    assert array.layout == "C" and array.dtype == types.float32
    viewed = types.Array(_lanes, array.ndim, "C", aligned=False)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        old = context.make_array(array)(context, builder, args[0])
        new = context.make_array(viewed)(context, builder)
        *shape, last = cgutils.unpack_tuple(builder, old.shape)
        size = last.type(4 * WIDTH)
        populate_array(
            new,
            data=builder.bitcast(old.data, new.data.type),
            shape=[*shape, builder.udiv(last, last.type(WIDTH))],
            strides=[*cgutils.unpack_tuple(builder, old.strides)[:-1], size],
            itemsize=size,
            meminfo=old.meminfo,
            parent=None,
        )
        return impl_ret_borrowed(context, builder, viewed, new._getvalue())

    return viewed(array), emit


@intrinsic
def add_product(_: Any, sums: Any, index: Any, left: Any, right: Any) -> Any:
    """Add left × right, folded to NARROW lanes, to row `index` of sums (row, NARROW)."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        narrow = ir.VectorType(ir.FloatType(), NARROW)
        data = context.make_array(sums)(context, builder, args[0]).data
        row = builder.gep(
            builder.bitcast(data, narrow.as_pointer()), [args[1]], source_etype=narrow
        )
        total = builder.load(row, align=4, typ=narrow)
        factors = [*map(partial(_spread, context, builder), args[2:], (left, right))]
        for first in range(0, WIDTH, NARROW):
            some = ir.VectorType(ir.IntType(32), NARROW)([*range(first, first + NARROW)])
            pieces = (builder.shuffle_vector(factor, factor, some) for factor in factors)
            total = builder.fadd(total, builder.fmul(*pieces, flags=_FUSE), flags=_FUSE)
        builder.store(total, row, align=4)
        return context.get_dummy_value()

    return types.void(sums, types.intp, left, right), emit


@intrinsic
def _times_power_of_two(_: Any, value: Any, rounded: Any) -> Any:
    """`rounded` holds the exponent in the low bits of its mantissa."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        bits, exponent = (builder.bitcast(argument, _INTEGERS) for argument in args)
        shifted = builder.shl(exponent, _INTEGERS([23] * WIDTH))
        return builder.bitcast(builder.add(bits, shifted), _FLOATS)

    return _lanes(value, rounded), emit


_ROUNDER = 1.5 * 2**23  # adding it leaves a float32 no fraction


@helper
def sigmoid(value: Lanes) -> Lanes:
    """To within 2e-7. The polynomial is a least-squares fit to 2^x between -1/2 and 1/2."""
    power = min(max(value * -1.4426950408889634, -60.0), 60.0)
    rounded = power + _ROUNDER
    x = power - (rounded - _ROUNDER)
    high = 0.05550713 + x * (0.00967554 + x * 0.00132765)
    fraction = 1.0 + x * (0.69314697 + x * (0.2402212 + x * high))
    return 1.0 / (1.0 + _times_power_of_two(fraction, rounded))


@helper
def tanh(value: Lanes) -> Lanes:
    return 2.0 * sigmoid(value + value) - 1.0


@helper
def gather_sums(sums: Any, totals: Any) -> None:
    """Finish what `add_product` began."""
    for row in range(len(sums)):
        total = sums[row, 0]
        for lane in range(1, NARROW):
            total += sums[row, lane]
        totals[row] = total
