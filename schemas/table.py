"""Settings that say how to read a table and what its columns are for."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

Task = Literal["regression", "classification"]


class Settings(BaseModel):
    """Flags, study files and Prefect's run form all fill these models. A flag is its key with dashes."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class FileSettings(Settings):
    """Settles what a file leaves ambiguous."""

    dates: Literal["day-first", "month-first"] | None = Field(
        None, title="Date order", description="How to read 01/02/2024, where the file does not show it."
    )
    decimal: Literal["point", "comma"] | None = Field(
        None, title="Decimal mark", description="How to read 1,234, where the file does not show it."
    )
    header_row: int | None = Field(
        None, ge=0, title="Header row", description="The line that holds the column names; 0 if none does."
    )
    sheet: str | None = Field(None, title="Sheet", description="The sheet to read from an Excel workbook.")
    encoding: str | None = Field(
        None, title="Text encoding", description="Such as cp1251, if not UTF-8, UTF-16 or Windows-1252."
    )

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except LookupError:
            raise ValueError(f"{name!r} is not a text encoding. Try utf-8, cp1252 or shift_jis") from None
        return name


class TableSettings(FileSettings):
    """The roles of a table's columns."""

    target: str | None = Field(None, title="Target column", description="The column to predict.")
    task: Task | None = Field(None, title="Task", description="Read from the target when left empty.")
    drop: list[str] = Field([], title="Columns to leave out", description="Never used as features.")
    keep: list[str] = Field(
        [], title="Columns to keep", description="Used as features even if they look like identifiers."
    )
    categories: list[str] = Field(
        [],
        title="Category columns",
        description="Read as categories even if they look like numbers or dates.",
    )
    group: str | None = Field(
        None, title="Group column", description="Rows that share a value stay on one side of every split."
    )
    time: str | None = Field(
        None, title="Time column", description="Every fit trains on strictly earlier rows than it predicts."
    )
    gap: int = Field(
        0, ge=0, title="Gap", description="Distinct timestamps left out between training and predicted rows."
    )
    fold: str | None = Field(None, title="Fold column", description="Your own outer fold of each row.")
    weight: str | None = Field(
        None, title="Weight column", description="Row weights for every fit, selection and score."
    )

    @model_validator(mode="after")
    def _one_kind_of_plan(self) -> Self:
        if self.time and (self.group or self.fold):
            raise ValueError("time cannot be combined with group or fold. Choose one of them")
        if self.gap and not self.time:
            raise ValueError("gap counts timestamps, so it needs a time column. Add time, or leave out gap")
        return self
