"""The pictures of `outfold prune`: the paper's figures on a user's table."""

from outfold.phrases import counted, number
from outfold.report import charts
from outfold.report.charts import BLUE, GREY, ORANGE, TEAL, Figure, Series, hover
from outfold.report.page import Picture, Table
from outfold.report.paper_summary import POOL_NAMES, error_name, error_text, prune_rows
from outfold.schemas.paper import PruneResult

_ORDERS = {
    "random": ("random", GREY),
    "unpruned": ("unpruned trees", ORANGE),
    "reduce_error": ("reduce-error", BLUE),
    "orientation": ("orientation", TEAL),
}


def _error_title(result: PruneResult, rows: str) -> str:
    return f"{rows} {error_name(result)}{' (%)' if result.metric == 'error_rate' else ''}"


def _plotted(result: PruneResult, errors: list[float]) -> list[float]:
    return [100 * error for error in errors] if result.metric == "error_rate" else errors


def error_curves(result: PruneResult) -> Picture:
    curves = {key: result.curves[key] for key in _ORDERS if key in result.curves}
    figures = [
        _curves_figure(result, {key: curve.held_out_error for key, curve in curves.items()}, "held-out"),
        _curves_figure(result, {key: curve.training_error for key, curve in curves.items()}, "training"),
    ]
    order = list(curves)[-1]
    held_out, training = curves[order].held_out_error, curves[order].training_error
    error, lowest = error_name(result), min(held_out)
    reading = (
        f"In {_ORDERS[order][0]} order the held-out {error} is lowest, {error_text(result, lowest)}, with "
        f"{counted(held_out.index(lowest) + 1, 'tree')}, and the training {error} with "
        f"{training.index(min(training)) + 1}. The full pool has {error_text(result, held_out[-1])} held out."
    )
    key = (
        "Orders and the cut (dotted) come from training rows alone, so the training curves flatter them. The "
        "lowest point of a held-out curve is picked with hindsight, and is no estimate."
    )
    return Picture("curves", "Error against ensemble size", reading, key, figures)


def _curves_figure(result: PruneResult, curves: dict[str, list[float]], rows: str) -> Figure:
    sizes, traces = range(1, result.n_trees + 1), []
    for key, errors in curves.items():
        name, colour = _ORDERS[key]
        hovers = [hover(name, f"{counted(n, 'tree')}: {error_text(result, errors[n - 1])}") for n in sizes]
        traces.append(
            charts.line(sizes, _plotted(result, errors), colour, name=name, hovers=hovers, width=1.5)
        )
    # The first few trees err so much that they would flatten the rest.
    settled = [error for trace in traces for error in trace["y"][min(4, result.n_trees // 10) :]]
    y = charts.axis(_error_title(result, rows), range=charts.padded(settled))
    cut = charts.upright_rule(result.pools["pruned"].trees, dash="dot")
    return charts.figure(traces, charts.axis("trees"), y, shapes=[cut])


def split_errors(result: PruneResult) -> Picture:
    errors = result.split_errors
    styles = {"full": (GREY, "circle"), "pruned": (TEAL, "diamond"), "unpruned": (ORANGE, "circle-open")}
    series = [Series(POOL_NAMES[key], _plotted(result, errors[key]), *style) for key, style in styles.items()]
    full, unpruned = (
        sum(small < other for small, other in zip(errors["pruned"], errors[key], strict=True))
        for key in ("full", "unpruned")
    )
    reading = (
        f"The small ensemble beats the full pool on {full} of {counted(result.n_splits, 'split')}, and the "
        f"unpruned trees on {unpruned}."
    )
    rows = [f"split {number + 1}" for number in range(result.n_splits)]
    figure = charts.dumbbells(rows, series, charts.axis(_error_title(result, "held-out")))
    return Picture(
        "splits",
        "Split by split",
        reading,
        "Within a split, all three are scored on the same held-out rows.",
        [figure],
    )


def signature_walk(result: PruneResult) -> Picture | None:
    if not result.walks:
        return None
    ordered, random = result.walks["orientation"].x, result.walks["random"].x
    x = charts.axis("along the reference vector", range=charts.padded(ordered + random))
    figures = []
    for direction, title in (("z", "along the ensemble's mean"), ("y", "at right angles to both")):
        traces = [
            charts.line(
                walk.x,
                getattr(walk, direction),
                _ORDERS[key][1],
                name=_ORDERS[key][0],
                hovers=[hover(counted(step, "tree")) for step in range(len(walk.x))],
            )
            for key, walk in result.walks.items()
        ]
        figures.append(charts.figure(traces, x, charts.axis(title)))
    turn = counted(ordered.index(max(ordered)), "tree")
    reading = (
        f"The ordered walk goes {number(max(ordered), 3)} along the reference vector, and turns back after "
        f"{turn}. In random order it gets no further than {number(max(random), 3)}."
    )
    key = (
        "A tree's signature is +1 on each training row it gets right and -1 elsewhere. The walk sums them, "
        "for the first split. The reference vector points towards the rows that the pool finds hard."
    )
    return Picture("walk", "The signature walk", reading, key, figures, side_by_side=True)


def savings(result: PruneResult) -> Picture:
    full, pruned, unpruned = (result.pools[key] for key in POOL_NAMES)
    reading = (
        f"The small ensemble has {pruned.bytes / full.bytes:.0%} of the full pool's size, and "
        f"{pruned.bytes / unpruned.bytes:.0%} of the unpruned trees'."
    )
    table = Table(prune_rows(result), marked={POOL_NAMES["pruned"]})
    return Picture(
        "savings", "What pruning saves", reading, "Times were measured during the run.", table=table
    )
