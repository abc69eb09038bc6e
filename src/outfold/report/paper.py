"""The reports of `outfold prune` and `outfold reproduce`."""

from collections.abc import Sequence

from outfold.phrases import counted, number
from outfold.report import prune_pictures, reproduce_pictures
from outfold.report.page import Fact, Page, Sections, render_page
from outfold.report.paper_summary import (
    error_name,
    error_text,
    pool_sizes,
    prune_sentence,
    reproduce_sentence,
)
from outfold.report.summary import size_text
from outfold.schemas.notice import Notice
from outfold.schemas.paper import PruneResult, ReproduceResult

_PAPER = "Martínez-Muñoz and Suárez, Pruning in Ordered Bagging Ensembles, ICML 2006"


def prune_page(result: PruneResult, name: str = "Ordered bagging", notices: Sequence[Notice] = ()) -> str:
    """`name` and `notices` describe the table, of which the result knows nothing."""
    full, pruned, unpruned = (result.pools[key] for key in ("full", "pruned", "unpruned"))
    facts = [
        Fact(
            f"Held-out {error_name(result)}",
            error_text(result, pruned.held_out_error),
            f"The full pool has {error_text(result, full.held_out_error)}.",
            "good" if pruned.held_out_error <= full.held_out_error else "doubt",
        ),
        Fact("Size", size_text(pruned.bytes), f"The full pool takes {size_text(full.bytes)}."),
        Fact(
            "Time for a row in a batch",
            f"{number(pruned.batch_us_per_row, 2)} µs",
            f"The full pool takes {number(full.batch_us_per_row, 2)} µs.",
        ),
        Fact(
            "Unpruned trees",
            error_text(result, unpruned.held_out_error),
            f"What plain bagging of fully grown trees gives, in {size_text(unpruned.bytes)}.",
        ),
    ]
    sections: Sections = {
        "The evidence": [prune_pictures.error_curves(result), prune_pictures.split_errors(result)],
        "The ordering": [prune_pictures.signature_walk(result)],
        "The cost": [prune_pictures.savings(result)],
    }
    return render_page(
        Page(
            command="prune",
            name=name,
            scope=f"{counted(result.n_trees, 'tree')} · {counted(result.n_splits, 'held-out split')}",
            headline=f"From {result.n_trees} trees to about {pruned.trees:.0f}",
            verdict=prune_sentence(result),
            facts=facts,
            notices=[*notices, *(Notice(code="ordering_fallback", text=text) for text in result.fallbacks)],
            sections=sections,
            record={"Method": _PAPER, "Figures": "Means over the held-out splits"},
        )
    )


def reproduce_page(result: ReproduceResult) -> str:
    size = pool_sizes(result)[0]
    agreement = result.agreement[size]
    rows = [by_size[size] for by_size in result.datasets.values()]
    published_wins = sum(row.published.ordered < row.published.full for row in rows)
    published_share = sum(row.published.size for row in rows) / len(rows) / int(size)
    facts = [
        Fact(
            "Distance from the paper",
            f"{agreement.mean_absolute_gap:.2f} points",
            f"The mean absolute gap in ordered error. With signs, it is {agreement.mean_gap:+.2f}.",
        ),
        Fact(
            "Ordering wins",
            f"{agreement.ordered_beats_full} of {agreement.n_datasets}",
            f"Against the full pool. In the paper it wins {published_wins} of these.",
        ),
        Fact("Trees kept", f"{agreement.mean_kept_share:.0%}", f"The paper keeps {published_share:.0%}."),
    ]
    sections: Sections = {
        "Table 2: errors and sizes": [
            reproduce_pictures.errors(result),
            reproduce_pictures.gains(result),
            reproduce_pictures.figures(result),
            reproduce_pictures.paired_tests(result),
        ],
        "Table 3: the time to order a pool": [reproduce_pictures.ordering_times(result)],
    }
    fallbacks = sum(row.fallbacks for by_size in result.datasets.values() for row in by_size.values())
    return render_page(
        Page(
            command="reproduce",
            name="Pruning in Ordered Bagging Ensembles",
            scope=f"{counted(len(rows), 'dataset')} · {counted(min(row.runs for row in rows), 'run')} each",
            headline=f"Ordering wins on {agreement.ordered_beats_full} of {counted(len(rows), 'dataset')}",
            verdict=reproduce_sentence(result),
            facts=facts,
            sections=sections,
            record={
                "Paper": _PAPER,
                "Seed": str(result.seed),
                "Orderings without a reference vector": str(fallbacks),
            },
        )
    )
