"""Sorts for the grower. They allocate nothing, and those on ranks have no branch that depends on the data."""

from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic

from outfold.core.arrays import AnyArray, FloatArray
from outfold.core.trees.compiled import inlined, routine

LANES = 16
PLACE_BITS = 6
SHORT = 2**PLACE_BITS
MAX_RANKS = 2 ** (31 - PLACE_BITS) - 1
DIGIT_BITS = 11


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


_count_below: Any = intrinsic(_define_count_below)


@inlined
def _sort_short(codes: AnyArray, rows: AnyArray, order: AnyArray, keys: AnyArray) -> None:
    """An item's place is the number of keys below its own. The position in the low bits breaks ties."""
    size = len(rows)
    for position in range(size):
        keys[position] = (codes[rows[position]] << PLACE_BITS) | position
    padding = keys[size:]
    for lane in range(LANES):
        padding[lane] = 2**31 - 1
    if size <= LANES:
        for position in range(size):
            order[np.uintp(_count_below(keys, 0, keys[position]))] = position
        return
    for position in range(size):
        key = keys[position]
        place = _count_below(keys, 0, key) + _count_below(keys, LANES, key)
        if size > 2 * LANES:
            place += _count_below(keys, 2 * LANES, key)
        if size > 3 * LANES:
            place += _count_below(keys, 3 * LANES, key)
        order[np.uintp(place)] = position


@routine
def _sort_long(codes: AnyArray, rows: AnyArray, n_codes: int, order: AnyArray, spare: AnyArray) -> None:
    """Sort by radix, with digits about as wide as the number of rows warrants."""
    size = len(rows)
    keys, counts = spare[0], spare[1]
    for position in range(size):
        keys[position] = codes[rows[position]]
    bits = widest = 1
    while n_codes > 1 << bits:
        bits += 1
    while widest < DIGIT_BITS and size >= 1 << (widest - 1):
        widest += 1
    n_passes = (bits + widest - 1) // widest
    width = (bits + n_passes - 1) // n_passes
    mask = (1 << width) - 1
    source, sink = (spare[2], order) if n_passes & 1 else (order, spare[2])
    for position in range(size):
        source[position] = position
    for shift in range(0, n_passes * width, width):
        for digit in range(mask + 1):
            counts[digit] = 0
        for position in range(size):
            counts[np.uintp((keys[position] >> shift) & mask)] += 1
        total = np.uint32(0)
        for digit in range(mask + 1):
            counts[digit], total = total, np.uint32(total + counts[digit])
        for place in range(size):
            item = source[place]
            bucket = np.uintp((keys[item] >> shift) & mask)
            goal = counts[bucket]
            counts[bucket] = goal + 1
            sink[goal] = item
        source, sink = sink, source


@inlined
def sort_rows(codes: AnyArray, rows: AnyArray, n_codes: int, order: AnyArray, spare: AnyArray) -> None:
    """Fill `order` with the positions in `rows` by ascending `codes[row]`, stably.

    `spare` has three lines, each at least as long as `rows` and as `2**DIGIT_BITS`.
    """
    if len(rows) <= SHORT:
        _sort_short(codes, rows, order, spare[0])
    else:
        _sort_long(codes, rows, n_codes, order, spare)


@routine
def sort_by_score(items: AnyArray, scores: FloatArray) -> None:
    """Shell-sort `items` in place by ascending `scores[item]`."""
    gap = 1
    while gap * 6 < len(items):
        gap = gap * 3 + 1
    while gap:
        for start in range(gap, len(items)):
            item, place = items[start], start
            score = scores[item]
            while place >= gap and scores[items[np.uintp(place - gap)]] > score:
                items[np.uintp(place)] = items[np.uintp(place - gap)]
                place -= gap
            items[np.uintp(place)] = item
        gap //= 3
