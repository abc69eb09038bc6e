"""Sorts for the grower. They allocate nothing, and those on ranks never branch on the data."""

import numpy as np

from outfold.core.arrays import AnyArray, FloatArray
from outfold.core.trees.compiled import as_index, inlined, routine
from outfold.core.trees.vectors import LANES, count_below

PLACE_BITS = 6
SHORT = 2**PLACE_BITS
MAX_RANKS = 2 ** (31 - PLACE_BITS) - 1
DIGIT_BITS = 11


@inlined
def gather(values: AnyArray, rows: AnyArray, gathered: AnyArray) -> None:
    for position in range(len(rows)):
        gathered[position] = values[rows[position]]


@inlined
def _key_or_padding(ranks: AnyArray, position: int) -> int:
    rank = as_index(ranks[np.uintp(min(position, len(ranks) - 1))])
    return as_index(((rank + (position >= len(ranks)) * (MAX_RANKS + 1)) << 2) | position)


@inlined
def _sort_four(ranks: AnyArray, order: AnyArray) -> None:
    """A sorting network. Most nodes of a full tree are this small."""
    a, b = _key_or_padding(ranks, as_index(0)), _key_or_padding(ranks, as_index(1))
    c, d = _key_or_padding(ranks, as_index(2)), _key_or_padding(ranks, as_index(3))
    a, b, c, d = min(a, b), max(a, b), min(c, d), max(c, d)
    a, c, b, d = min(a, c), max(a, c), min(b, d), max(b, d)
    order[0], order[1], order[2], order[3] = a & 3, min(b, c) & 3, max(b, c) & 3, d & 3


@inlined
def _sort_short(ranks: AnyArray, order: AnyArray, keys: AnyArray) -> None:
    """An item's place is the number of keys below its own. The position in the low bits breaks ties."""
    size = len(ranks)
    for position in range(size):
        keys[position] = (ranks[position] << PLACE_BITS) | position
    padding = keys[size:]
    for lane in range(LANES):
        padding[lane] = 2**31 - 1
    if size <= LANES:
        for position in range(size):
            order[np.uintp(count_below(keys, 0, keys[position]))] = position
        return
    for position in range(size):
        key = keys[position]
        place = count_below(keys, 0, key) + count_below(keys, LANES, key)
        if size > 2 * LANES:
            place += count_below(keys, 2 * LANES, key)
        if size > 3 * LANES:
            place += count_below(keys, 3 * LANES, key)
        order[np.uintp(place)] = position


@routine
def _sort_long(ranks: AnyArray, n_ranks: int, order: AnyArray, spare: AnyArray) -> None:
    """Sort by radix, with digits about as wide as the number of rows warrants."""
    size = len(ranks)
    counts = spare[1]
    bits = widest = 1
    while n_ranks > 1 << bits:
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
            counts[np.uintp((ranks[position] >> shift) & mask)] += 1
        total = np.uint32(0)
        for digit in range(mask + 1):
            counts[digit], total = total, np.uint32(total + counts[digit])
        for place in range(size):
            item = source[place]
            bucket = np.uintp((ranks[item] >> shift) & mask)
            goal = counts[bucket]
            counts[bucket] = goal + 1
            sink[goal] = item
        source, sink = sink, source


@inlined
def sort_ranks(ranks: AnyArray, n_ranks: int, order: AnyArray, spare: AnyArray) -> None:
    """Fill `order` with the positions in `ranks` by ascending rank, stably.

    `order` and the three lines of `spare` are at least as long as `ranks`, and as `2**DIGIT_BITS`.
    """
    if len(ranks) <= 4:
        _sort_four(ranks, order)
    elif len(ranks) <= SHORT:
        _sort_short(ranks, order, spare[0])
    else:
        _sort_long(ranks, n_ranks, order, spare)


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
