"""The pictures and tables of `outfold reproduce`, each beside the published figures."""

from statistics import fmean

from outfold.core.verdict import SIGNIFICANCE
from outfold.phrases import counted, number
from outfold.report import charts
from outfold.report.charts import BLUE, INK, TEAL, Series, hover
from outfold.report.page import Picture, Table
from outfold.report.paper_summary import paired_test_rows, pool_sizes, reproduce_rows, timing_rows
from outfold.schemas.paper import Figures, Reproduced, ReproduceResult


def _largest_pool(result: ReproduceResult) -> tuple[str, dict[str, Reproduced]]:
    size = pool_sizes(result)[0]
    return size, {name: by_size[size] for name, by_size in result.datasets.items()}


def _beside_paper(rows: dict[str, tuple[float, float]], title: str) -> charts.Figure:
    names = sorted(rows, key=rows.__getitem__, reverse=True)
    series = [
        Series("here", [rows[name][0] for name in names], TEAL),
        Series("in the paper", [rows[name][1] for name in names], INK, "diamond-open"),
    ]
    return charts.dumbbells(names, series, charts.axis(title))


def errors(result: ReproduceResult) -> Picture:
    size, rows = _largest_pool(result)
    pairs = {name: (row.ordered, row.published.ordered) for name, row in rows.items()}
    furthest = max(pairs, key=lambda name: abs(pairs[name][0] - pairs[name][1]))
    reading = "Furthest from the paper is {}, with {:.1f}% against {:.1f}%.".format(
        furthest, *pairs[furthest]
    )
    figure = _beside_paper(pairs, "test error of the ordered ensemble (%)")
    return Picture(
        "errors", "Ordered error", reading, f"Means over the runs, from pools of {size} trees.", [figure]
    )


def gains(result: ReproduceResult) -> Picture:
    def gain(row: Figures) -> float:
        return row.full - row.ordered

    pairs = {name: (gain(row), gain(row.published)) for name, row in _largest_pool(result)[1].items()}
    ours, published = map(fmean, zip(*pairs.values(), strict=True))
    figure = _beside_paper(pairs, "full error minus ordered error (points)")
    figure["layout"]["shapes"] = [charts.upright_rule(0)]
    reading = f"Ordering gains {ours:.2f} points on average, and {published:.2f} in the paper."
    return Picture("gains", "What ordering gains", reading, "Right of the line, ordering wins.", [figure])


def figures(result: ReproduceResult) -> Picture:
    reading = " ".join(
        f"From {size} trees, ordering keeps {result.agreement[size].mean_kept_share:.0%} and ends "
        f"{result.agreement[size].mean_absolute_gap:.2f} points from the paper."
        for size in pool_sizes(result)
    )
    key = "Test errors in percent, and trees kept. Published figures are in brackets."
    return Picture(
        "table-2",
        "The figures",
        reading,
        key,
        table=Table(reproduce_rows(result), shown=len(result.datasets)),
    )


def paired_tests(result: ReproduceResult) -> Picture:
    size, rows = _largest_pool(result)
    won = [row.against_full for row in rows.values() if row.against_full.mean > 0]
    plain = sum(test.p_value is not None and test.p_value < SIGNIFICANCE for test in won)
    corrected = sum(
        test.corrected_p_value is not None and test.corrected_p_value < SIGNIFICANCE for test in won
    )
    reading = (
        f"With {size} trees, the gain over the full pool is significant at {SIGNIFICANCE:.0%} on {plain} of "
        f"{counted(len(rows), 'dataset')} by the paper's test, and on {corrected} by the corrected one."
    )
    key = "p is from the paper's paired t-test. The corrected p allows for runs that share rows."
    return Picture(
        "tests", "Paired tests", reading, key, table=Table(paired_test_rows(result), shown=len(rows))
    )


def ordering_times(result: ReproduceResult) -> Picture | None:
    if (times := result.ordering_times) is None:
        return None
    trees, traces = [one.n_trees for one in times.sizes], []
    for field, name, colour in (("orientation", "orientation", TEAL), ("reduce_error", "reduce-error", BLUE)):
        for prefix, label, dash in (("", name, "solid"), ("published_", f"{name}, paper", "dot")):
            values = [1e3 * getattr(one, prefix + field) for one in times.sizes]
            hovers = [hover(label, f"{number(value, 3)} ms") for value in values]
            traces.append(charts.line(trees, values, colour, name=label, hovers=hovers, dash=dash))
    every = [value for trace in traces for value in trace["y"] if value > 0]
    x = charts.log_axis("trees in the pool", min(trees) / 1.1, max(trees) * 1.1)
    figure = charts.figure(traces, x, charts.log_axis("milliseconds", min(every) / 2, max(every) * 2))
    last = times.sizes[-1]
    reading = (
        f"On {times.dataset}, ordering {last.n_trees:,} trees takes {number(1e3 * last.orientation, 3)} ms "
        f"by orientation and {number(1e3 * last.reduce_error, 3)} ms by reduce-error."
    )
    key = "The paper timed a Pentium IV, so compare slopes, not heights. Voting precedes either order."
    return Picture("times", "Time against pool size", reading, key, [figure], Table(timing_rows(result)))
