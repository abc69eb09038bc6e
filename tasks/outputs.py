"""What each kind of flow hands to `publish`, and shows to the user."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa
from pydantic import BaseModel

from outfold.models.predictor import Predictor
from outfold.report import summary
from outfold.schemas.jobs import Monitoring
from outfold.schemas.notice import Notice
from outfold.schemas.result import MonitorResult
from outfold.study.conclusion import Outcome
from outfold.study.records import study_tables
from outfold.tracking import entries

if TYPE_CHECKING:
    from outfold.study.prune import PruneWork
    from outfold.study.reproduce import ReproduceWork


@dataclass(eq=False)
class Output:
    result: BaseModel
    entry: Callable[[], entries.Entry]
    page: Callable[[], str]
    rows: summary.Rows
    sentence: str
    text: str = ""
    """For the terminal. By default, `rows` and `sentence`."""
    notices: Sequence[Notice] = ()
    tables: Callable[[], Iterable[tuple[str, pa.Table]]] = tuple
    model: Predictor | None = None
    register: str | None = None
    outcome: Outcome | None = None

    def __post_init__(self) -> None:
        self.text = self.text or summary.printable(
            "\n".join([*summary.aligned(self.rows), "", self.sentence])
        )


def study_output(outcome: Outcome) -> Output:
    from outfold.report.study import study_page

    result = outcome.result
    return Output(
        result,
        entry=lambda: entries.study_entry(result),
        page=lambda: study_page(result),
        rows=summary.comparison_rows(result),
        sentence=result.verdict,
        text=summary.comparison_text(result),
        notices=result.notices,
        tables=lambda: study_tables(outcome),
        model=outcome.model,
        register=outcome.prepared.settings.register_as,
        outcome=outcome,
    )


def prune_output(work: "PruneWork") -> Output:
    from outfold.report import paper, paper_summary

    result = work.result()
    return Output(
        result,
        entry=lambda: entries.prune_entry(work.name, result, work.settings.model_dump()),
        page=lambda: paper.prune_page(result, work.name, work.notices),
        rows=paper_summary.prune_rows(result),
        sentence=paper_summary.prune_sentence(result),
        notices=work.notices,
        tables=work.tables,
        model=work.small_model(),
        register=work.settings.register_as,
    )


def reproduce_output(work: "ReproduceWork") -> Output:
    from outfold.report import paper, paper_summary

    result = work.result()
    rows, sentence = paper_summary.reproduce_rows(result), paper_summary.reproduce_sentence(result)
    lines = [*summary.aligned(rows), "", *summary.aligned(paper_summary.timing_rows(result)), "", sentence]
    return Output(
        result,
        entry=lambda: entries.reproduce_entry(work.settings.label, result, work.settings.model_dump()),
        page=lambda: paper.reproduce_page(result),
        rows=rows,
        sentence=sentence,
        text="\n".join(lines),
        tables=lambda: [("runs", work.table())],
    )


def monitor_output(result: MonitorResult, settings: Monitoring) -> Output:
    from outfold.report.monitor import monitor_page

    return Output(
        result,
        entry=lambda: entries.monitor_entry(result, settings.model_dump()),
        page=lambda: monitor_page(result),
        rows=summary.monitor_rows(result),
        sentence=result.verdict,
        notices=result.notices,
    )
