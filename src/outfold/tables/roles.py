"""The columns that settings name, and the weights, groups, folds and times that they hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from outfold.core.arrays import BoolArray, FloatArray, IntArray
from outfold.core.structure import Structure
from outfold.errors import InputError
from outfold.schemas.table import TableSettings
from outfold.tables.categories import merge_cases
from outfold.tables.cells import Column, culprit, distinct, rows_named
from outfold.tables.columns import convert, infer
from outfold.tables.dialect import Dialect
from outfold.tables.names import find_column, listed, matches


@dataclass(frozen=True)
class Roles:
    """Names as the table spells them."""

    target: str
    weight: str | None
    group: str | None
    fold: str | None
    time: tuple[str, ...]
    gap: int

    @classmethod
    def find(cls, settings: TableSettings, columns: Sequence[str]) -> "Roles":
        if settings.target is None:
            raise InputError(
                f"Name the column to predict with --target. The table has {listed(columns, 20)}."
            )

        def find(name: str | None, option: str) -> str | None:
            return find_column(name, columns, option) if name else None

        roles = cls(
            target=find_column(settings.target, columns, "--target"),
            weight=find(settings.weight, "--weight"),
            group=find(settings.group, "--group"),
            fold=find(settings.fold, "--fold"),
            time=tuple(find_column(name, columns, "--time") for name in _time_names(settings.time, columns)),
            gap=settings.gap,
        )
        for option in ("weight", "group", "fold", "time"):
            if roles.target in (roles.time if option == "time" else [getattr(roles, option)]):
                raise InputError(f"--target and --{option} both name {roles.target!r}. Name another column.")
        return roles

    @classmethod
    def present(cls, settings: TableSettings, target: str, columns: Sequence[str]) -> "Roles":
        """The roles in a table of new rows, which needs only the target and the weights."""
        timed = all(matches(name, columns) for name in _time_names(settings.time, columns))
        changes = {"target": target, "fold": None, "time": settings.time if timed else None}
        if settings.group and not matches(settings.group, columns):
            changes["group"] = None
        return cls.find(settings.model_copy(update=changes), columns)

    @property
    def never_features(self) -> set[str]:
        return {name for name in (self.target, self.weight, self.group, self.fold) if name}

    def structure(
        self, cells: pd.DataFrame, typed: Mapping[str, Column], strata: IntArray | None, dialect: Dialect
    ) -> Structure:
        """`typed` holds the columns that were already read as numbers or dates."""
        times = None
        for name in self.time:
            ranks = _time_ranks(typed[name] if name in typed else cells[name], dialect)
            times = ranks if times is None else _ranks(pd.Series(times * (ranks.max() + 1) + ranks))
        return Structure(
            n_rows=len(cells),
            strata=strata,
            groups=_unit_codes(cells[self.group], "--group") if self.group else None,
            folds=_unit_codes(cells[self.fold], "--fold") if self.fold else None,
            times=times,
            gap=self.gap if self.time else 0,
        )


def check_weights(weights: Column) -> FloatArray:
    values: FloatArray = weights.to_numpy()
    _refuse_blanks(weights, np.isnan(values), "--weight")
    if (wrong := (values < 0) | np.isinf(values)).any():
        raise InputError(
            f"{culprit(weights, wrong)}, but --weight needs finite numbers from 0 up. Correct it."
        )
    return values


def _time_names(time: str | None, columns: Sequence[str]) -> list[str]:
    if not time:
        return []
    return [time] if matches(time, columns) else time.split(",")


def _refuse_blanks(column: Column, blank: BoolArray, option: str) -> None:
    if blank.any():
        raise InputError(
            f"The {option} column {column.name!r} is blank in {rows_named(column, blank)}. "
            "Fill those cells or remove the rows."
        )


def _ranks(values: Column) -> IntArray:
    return pd.factorize(values, sort=True)[0]


def _unit_codes(column: Column, option: str) -> IntArray:
    """Compare as text, since floats would merge long identifiers. Shorter first puts 2 before 10."""
    cells = merge_cases(distinct(column))
    _refuse_blanks(column, cells.codes < 0, option)
    cells = cells.renamed(cells.texts.str.replace(r"^(\d+)\.0$", r"\1", regex=True))
    order = np.lexsort((_ranks(cells.texts), cells.texts.str.len().to_numpy()))
    return cells.spread(np.argsort(order), -1)


def _time_ranks(column: Column, dialect: Dialect) -> IntArray:
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        column = column.cat.codes.where(column.notna())
    elif column.dtype.kind not in "iufM":
        typed = infer(column.astype(object) if column.dtype == "category" else column, dialect)
        column = typed.values
        if typed.kind == "category":
            if typed.doubt:
                raise InputError(f"{typed.doubt}, as --time needs. Correct the cell.")
            column = _sortable(column, dialect)
    _refuse_blanks(column, column.isna().to_numpy(), "--time")
    return _ranks(column)


def _sortable(texts: Column, dialect: Dialect) -> Column:
    """Accept text whose order is plain: codes such as 07, clock times, and 2024-Q1 or 2024-W05."""
    filled = texts.dropna()
    if filled.str.fullmatch(r"\d+").all():
        return convert(texts, "number", dialect)
    if filled.str.fullmatch(r"\d\d?:\d\d(?::\d\d)?").all():
        return texts.str.replace(r"^(\d:)", r"0\1", regex=True)
    if any(filled.str.fullmatch(rf"\d{{4}}[- ]?{period}").all() for period in (r"Q\d", r"W\d\d")):
        return texts.str.replace("[- ]", "", regex=True)
    raise InputError(
        f"{culprit(texts, texts.notna().to_numpy())}, but --time needs dates or numbers. "
        "Write dates as 2024-01-31."
    )
