"""Machine instructions that Numba does not expose."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's `intrinsic`, typed. Kernels call the result without its first argument."""
    return cast(Callable[..., Any], intrinsic(definition))


def arrays_in(context: Any, builder: Any, kinds: Any, value: Any) -> list[Any]:
    """The arrays of a tuple that an instruction was given."""
    members = zip(kinds, cgutils.unpack_tuple(builder, value), strict=True)
    return [context.make_array(kind)(context, builder, member) for kind, member in members]


def emit_prefetch(builder: Any, pointer: Any) -> None:
    flag = ir.IntType(32)
    signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
    function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    read, keep_close, data = flag(0), flag(3), flag(1)
    builder.call(function, [builder.bitcast(pointer, cgutils.voidptr_t), read, keep_close, data])


@instruction
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the cache. An index out of bounds is harmless."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        emit_prefetch(builder, builder.gep(data, [values[1]]))

    return types.void(array, types.intp), emit


@instruction
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The position of the lowest bit set in `bits`, which must not be zero."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.int64), emit


@instruction
def nonzero_at(typing: Any, array: Any, start: Any) -> Any:
    """A bit for each of 64 bytes that is not 0. They must all lie inside `array`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = ir.VectorType(ir.IntType(8), 64)
        first = builder.gep(
            context.make_array(array)(context, builder, values[0]).data, [values[1]]
        )
        found = builder.load(builder.bitcast(first, lanes.as_pointer()), align=1)
        return builder.bitcast(builder.icmp_unsigned("!=", found, lanes(None)), ir.IntType(64))

    return types.int64(array, types.intp), emit


@instruction
def unsigned(typing: Any, index: Any) -> Any:
    """Mark an index as not negative, which saves Numba's wrap-around test on each access."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return values[0]

    return types.uint64(types.int64), emit
