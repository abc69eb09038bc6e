"""Numbers and lists of names as they stand in a sentence."""

from collections.abc import Sequence


def number(value: float, digits: int = 4) -> str:
    """Round to significant digits, but write 48,213 out rather than as 4.821e+04."""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e7 else f"{value:.{digits}g}"


def signed(value: float) -> str:
    return f"{'+' if value > 0 else ''}{number(value, 3)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], limit: int = 4) -> str:
    """Join names with commas and "and". Beyond `limit`, count the rest."""
    if len(names) > limit:
        names = [*names[: limit - 1], f"{len(names) - limit + 1} others"]
    return " and ".join([", ".join(names[:-1]), names[-1]] if len(names) > 1 else names)


def sentences(*parts: str) -> str:
    return " ".join(part for part in parts if part)
