"""What the candidates of a study take at prediction time: latency, size, trees and columns."""

from collections.abc import Mapping

from outfold.phrases import counted, listed, number, sentences
from outfold.report import charts
from outfold.report.charts import FAINT, GREY, TEAL, Figure, hover
from outfold.report.page import Picture
from outfold.report.standings import Standings
from outfold.report.summary import size_text

_MOST_COLUMNS = 32
_MOST_COLUMN_SETS = 16


def loss_against_cost(standings: Standings) -> Picture | None:
    result = standings.result
    shown = {name: result.candidates[name] for name in standings.contenders}
    latencies = {name: c.latency_ms for name, c in shown.items() if c.latency_ms}
    sizes = {name: c.size_bytes / 1e3 for name, c in shown.items() if c.size_bytes}
    if len(shown) < 2 or result.chosen not in latencies or result.chosen not in sizes:
        return None
    figures = [
        _cost_figure(standings, latencies, "latency for one row", "ms"),
        _cost_figure(standings, sizes, "size", "kB"),
    ]
    if limit := result.settings.get("max_latency_ms"):
        figures[0]["layout"]["shapes"] = [charts.upright_rule(limit, charts.RED, "dash")]
    reading = " ".join(
        f"The {standings.role(name)} candidate, {name}, takes {latencies[name]:.2f} ms and "
        f"{size_text(shown[name].size_bytes)}."
        for name in standings.roles
        if name in latencies
    )
    key = sentences(
        "The steps trace the best score to be had at each cost. Latency was measured during the study, and",
        f"candidates beyond the limit of {limit:g} ms are not shipped." if limit else "decides nothing.",
        standings.left_out(),
    )
    return Picture("cost", "Score against latency and size", reading, key, figures, side_by_side=True)


def _cost_figure(standings: Standings, costs: Mapping[str, float], title: str, unit: str) -> Figure:
    frontier: list[str] = []
    for name in sorted(costs, key=costs.__getitem__):
        if not frontier or standings.advantage(standings.score(name), standings.score(frontier[-1])) > 0:
            frontier.append(name)
    by_importance = [name for name in dict.fromkeys([*standings.roles, *frontier, *costs]) if name in costs]
    names, metric = by_importance[::-1], standings.result.metric
    x = charts.log_axis(f"{title} ({unit})", min(costs.values()) / 1.6, max(costs.values()) * 1.6)
    y = charts.axis(standings.score_title(), range=charts.padded(map(standings.score, costs), 0.1))
    traces = [
        charts.line([costs[n] for n in frontier], map(standings.score, frontier), FAINT, shape="hv", width=1),
        charts.dots(
            [costs[name] for name in names],
            map(standings.score, names),
            [standings.colour(name) for name in names],
            hovers=[
                hover(n, f"{metric} {number(standings.score(n))}", f"{number(costs[n], 3)} {unit}")
                for n in names
            ],
            size=[11 if name in standings.roles else 7 for name in names],
        ),
    ]
    points = [(name, costs[name], standings.score(name)) for name in by_importance]
    return charts.figure(traces, x, y, height=340, annotations=charts.point_labels(points, x, y, (320, 280)))


def pruning_curves(standings: Standings) -> Picture | None:
    result = standings.result
    if (pool := result.pool) is None:
        return None
    curves = (("random order", pool.random_order_scores, GREY), ("ordered", pool.ordered_scores, TEAL))
    traces = [
        charts.line(
            pool.sizes,
            scores,
            colour,
            name=name,
            hovers=[
                hover(name, f"{counted(n, 'tree')}: {number(s)}")
                for n, s in zip(pool.sizes, scores, strict=True)
            ],
        )
        for name, scores, colour in curves
    ]
    fewest, most = min(pool.fold_kept), max(pool.fold_kept)
    shapes = [charts.upright_rule(pool.kept, TEAL, "dot")]
    if fewest < most:
        shapes.append(charts.upright_band(fewest, most, "kept in the outer folds"))
    figure = charts.figure(
        traces,
        charts.log_axis("trees", 1, pool.trees),
        charts.axis(standings.score_title()),
        shapes=shapes,
    )
    reading = f"Ordering keeps {pool.kept} of {pool.trees} trees."
    if "pruned_bagging" in result.candidates:
        cut, whole = number(standings.score("pruned_bagging")), number(pool.random_order_scores[-1])
        reading += f" Cut in this way, the pool has an outer {result.metric} of {cut}, against {whole} whole."
    key = (
        "The order and the cut come from training rows alone, and the curves from held-out rows. The dotted "
        "line is the cut of the final model."
    )
    return Picture("pruning", "Pruning the pool of trees", reading, key, [figure])


def columns_needed(standings: Standings) -> Picture | None:
    result = standings.result
    groups: dict[frozenset[str], list[str]] = {}
    for name in dict.fromkeys([result.chosen, *standings.ranking]):
        groups.setdefault(frozenset(result.candidates[name].columns), []).append(name)
    every = list(
        dict.fromkeys([*result.features, *(c for v in result.candidates.values() for c in v.columns)])
    )
    if not any(groups):
        return None
    needs = list(groups)[:_MOST_COLUMN_SETS]
    # Where not every column fits, those that tell the candidates apart matter most.
    columns = sorted(every, key=lambda column: all(column in need for need in needs))[:_MOST_COLUMNS]
    rows = [_group_name(groups[need]) for need in needs]
    traces = []
    for needed, label, symbol in ((True, "needed", "square"), (False, "not needed", "square-open")):
        cells = [
            (x, y) for y, need in enumerate(needs) for x, c in enumerate(columns) if (c in need) == needed
        ]
        hovers = [hover(columns[x], f"{label} by", listed(groups[needs[y]])) for x, y in cells]
        colour = TEAL if needed else GREY
        across, down = [x for x, _ in cells], [y for _, y in cells]
        traces.append(charts.dots(across, down, colour, name=label, hovers=hovers, symbol=symbol, size=12))
    labels = [charts.shortened(column, 22) for column in columns]
    figure = charts.figure(
        traces,
        charts.named_axis(labels, tickangle=-45),
        charts.row_axis(rows, bold=rows[0], showgrid=True),
        height=80 + 28 * len(rows) + 5 * max(map(len, labels)),
    )
    counts = sorted(map(len, groups))
    reading = sentences(
        f"{result.chosen} needs {len(needs[0])} of {counted(len(every), 'column')}.",
        f"The candidates need from {counts[0]} to {counts[-1]}." if len(groups) > 1 else "",
        "Every candidate needs the same ones." if len(groups) == 1 < len(result.candidates) else "",
    )
    key = sentences(
        "Candidates that need the same columns share a row.",
        f"Only {len(columns)} columns are drawn." if len(columns) < len(every) else "",
        f"The best {len(needs)} of {len(groups)} rows are drawn." if len(needs) < len(groups) else "",
    )
    return Picture("columns", "Columns needed at prediction time", reading, key, [figure])


def _group_name(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"{charts.shortened(names[0], 20)} and {len(names) - 1} more"
