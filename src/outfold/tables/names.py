"""Column names as people type them: in another case, or with stray spaces."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from functools import lru_cache

from outfold.errors import InputError, near_match


def tidy_name(name: object) -> str:
    return " ".join(unicodedata.normalize("NFC", str(name)).replace("\ufeff", "").split())


def names_as_text(names: Iterable[object]) -> list[str]:
    """A blank name is replaced by its place, as pandas does."""
    return [str(name) or f"Unnamed: {place}" for place, name in enumerate(names)]


def tidy_names(names: Iterable[object]) -> list[str]:
    """Return the names without stray spaces, and refuse a repeat."""
    tidy = names_as_text(map(tidy_name, names))
    for name, count in Counter(tidy).items():
        if count > 1:
            raise InputError(
                f"{count} columns are named {name!r}. Rename them, or give --header-row if the names "
                "are on another line."
            )
    return tidy


def is_unnamed(name: str) -> bool:
    return re.fullmatch(r"Unnamed: [\d.]+", name) is not None


def matches(name: str, columns: Sequence[str]) -> list[str]:
    """Return the columns that `name` may mean, by the strictest comparison that finds any."""
    for key in (str, tidy_name, _caseless, _spaceless):
        if found := _grouped(tuple(columns), key).get(key(name)):
            return found
    return []


def find_column(name: str, columns: Iterable[object], option: str) -> str:
    """Return the column that `name` means. `option` is the flag that gave the name, such as --target."""
    known = [str(column) for column in columns]
    flag = f"--{option.removeprefix('--')}"
    found = matches(name, known)
    if not found:
        raise InputError(
            f"{flag} names {name!r}, but the table has no such column. {near_match(name, known)}"
        )
    if len(found) > 1:
        raise InputError(f"{flag} names {name!r}, which may be {listed(found)}. Type one of them exactly.")
    return found[0]


def locate(needed: Sequence[str], columns: Sequence[str]) -> list[int]:
    """Return the position in `columns` of each column that a model needs."""
    places = {name: place for place, name in enumerate(columns)}
    if len(places) == len(columns) and all(name in places for name in needed):
        return [places[name] for name in needed]
    # A column that one name claims exactly cannot stand in for another: `a` is not `A`.
    claimed = set(needed)
    spare = [column for column in columns if column not in claimed]
    found = {name: matches(name, columns if name in places else spare) for name in needed}
    if missing := [name for name in needed if not found[name]]:
        close = get_close_matches(missing[0], spare, n=1)
        hint = f" Is it {close[0]!r}?" if close else ""
        raise InputError(f"The model needs {listed(missing)}, which the table lacks. Add or rename it.{hint}")
    for name, candidates in found.items():
        if len(candidates) > 1:
            raise InputError(f"The model needs {name!r}, which may be {listed(candidates)}. Keep only one.")
    return [places[found[name][0]] for name in needed]


def listed(names: Iterable[str], most: int = 10) -> str:
    return shortened([repr(name) for name in names], most)


def shortened(items: Sequence[str], most: int = 10) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


@lru_cache(maxsize=16)
def _grouped(columns: tuple[str, ...], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for column in columns:
        groups.setdefault(key(column), []).append(column)
    return groups


def _caseless(name: str) -> str:
    return unicodedata.normalize("NFKC", tidy_name(name)).casefold()


def _spaceless(name: str) -> str:
    return re.sub(r"[\s_]", "", _caseless(name))
