"""Two vector operations that Numba does not find by itself. LLVM fits them to whatever the processor has."""

from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic

LANES = 16


def _define_count_below(_typing: Any, keys: Any, start: Any, key: Any) -> Any:
    """Count the `LANES` keys from `start` that are below `key`, in one portable vector comparison."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(32), LANES)
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        loaded = builder.load(
            builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer()), align=4
        )
        zeros = ir.Constant(vector, None)
        first_lane = builder.insert_element(zeros, arguments[2], ir.IntType(32)(0))
        below = builder.icmp_signed("<", loaded, builder.shuffle_vector(first_lane, zeros, zeros))
        return builder.ctpop(builder.zext(builder.bitcast(below, ir.IntType(LANES)), ir.IntType(64)))

    return types.int64(keys, types.int64, types.uint32), generate


def _define_add_pair(_typing: Any, total: Any, part: Any) -> Any:
    """Add the two floats that the record `part` begins with to those of `total`."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pair = ir.VectorType(ir.DoubleType(), 2).as_pointer()
        first, second = (builder.bitcast(record, pair) for record in arguments)
        builder.store(
            builder.fadd(builder.load(first, align=8), builder.load(second, align=8)), first, align=8
        )
        return context.get_dummy_value()

    return types.none(total, part), generate


count_below: Any = intrinsic(_define_count_below)
add_pair: Any = intrinsic(_define_add_pair)
