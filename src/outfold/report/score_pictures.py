"""The evidence of a study: paired differences, and scores fold by fold."""

from itertools import takewhile
from statistics import stdev

from outfold.core.paired import PairedDifference
from outfold.phrases import listed, number, sentences, signed
from outfold.report import charts
from outfold.report.charts import FAINT, GREY, TEAL, Figure, Spec, hover
from outfold.report.page import Picture
from outfold.report.standings import Standings

_MOST_CLOSE = 8


def paired_differences(standings: Standings) -> Picture | None:
    if not standings.gains:
        return None
    figures = [_differences_figure(standings, standings.ranking)]
    if close := _close_contest(standings):
        figures = [
            _differences_figure(standings, close, "The close contest"),
            _differences_figure(standings, standings.ranking, "Every candidate", legend=False),
        ]
    key = (
        "Each bar is the mean difference on the same folds, with a 95% interval that allows for their shared "
        "training rows. The intervals are not adjusted for the number of comparisons."
    )
    return Picture("differences", "Paired differences", _differences_reading(standings), key, figures)


def _close_contest(standings: Standings) -> list[str]:
    """Return the top of the ranking, if it crowds so near the chosen one that the full scale hides it."""
    reach = {name: max(-pair.low, pair.high) for name, pair in standings.gains.items()}
    scale = max((reach[name] for name in reach if name not in standings.far_behind), default=0.0)
    close = list(takewhile(lambda name: reach[name] < scale / 5, reach))[:_MOST_CLOSE]
    if not any(reach[name] for name in close):
        return []
    return [name for name in standings.ranking if name in (*close, standings.result.chosen)]


def _differences_figure(
    standings: Standings, names: list[str], title: str = "", *, legend: bool = True
) -> Figure:
    result, margin = standings.result, standings.margin
    row_of = {name: row for row, name in enumerate(names)}
    off_scale = [name for name in names if name in standings.far_behind]
    drawn = {name: standings.gains[name] for name in names if name not in (*off_scale, result.chosen)}
    reach = [value for pair in drawn.values() for value in (pair.low, pair.high, *pair.per_fold)]
    left, right = charts.padded([-margin, margin, *reach])
    folds = [(value, row_of[name] + 0.22) for name, pair in drawn.items() for value in pair.per_fold]
    traces = [charts.dots([0], [row_of[result.chosen]], TEAL, name="chosen", symbol="diamond", size=12)]
    for colour in dict.fromkeys(map(standings.colour, drawn)):
        pairs = {name: pair for name, pair in drawn.items() if standings.colour(name) == colour}
        rows, role = [row_of[name] for name in pairs], standings.role(next(iter(pairs)))
        hovers = [_gain_hover(pair) for pair in pairs.values()]
        traces += [
            charts.spans([(row_of[name], pair.low, pair.high) for name, pair in pairs.items()], colour),
            charts.dots([pair.mean for pair in pairs.values()], rows, colour, name=role, hovers=hovers),
        ]
    ticks = charts.dots(
        [x for x, _ in folds], [y for _, y in folds], GREY, name="one fold", size=3.5, opacity=0.6
    )
    band = charts.upright_band(-margin, margin, f"margin ({100 * result.margin:g}%)")
    return charts.figure(
        [trace if legend else {**trace, "showlegend": False} for trace in (*traces, ticks)],
        charts.axis(f"← worse · gain in {result.metric} over the chosen one · better →", range=[left, right]),
        charts.row_axis(names, bold=result.chosen),
        height=charts.rows_height(len(names)) + 24 * bool(title and legend),
        title=title,
        shapes=[band, charts.upright_rule(0, TEAL)],
        annotations=[
            charts.note(f"◂ off the scale: {_interval(standings.gains[n])}", left, row_of[n], xanchor="left")
            for n in off_scale
        ],
    )


def _interval(pair: PairedDifference) -> str:
    return f"{signed(pair.mean)} ({signed(pair.low)} to {signed(pair.high)})"


def _gain_hover(pair: PairedDifference) -> str:
    return hover(pair.candidate, f"gain {_interval(pair)}", f"wins {pair.wins} of {len(pair.per_fold)} folds")


def _differences_reading(standings: Standings) -> str:
    gains, chosen = standings.gains, standings.result.chosen
    better = [name for name, pair in gains.items() if pair.low > 0]
    worse = [name for name, pair in gains.items() if pair.high < 0]
    level = [name for name in gains if name not in better and name not in worse]
    return sentences(
        f"The whole interval favours {listed(better)} over {chosen}." if better else "",
        f"The folds cannot tell {chosen} from {listed(level)}." if level else "",
        f"The whole interval favours {chosen} over {listed(worse, 3)}." if worse else "",
    )


def fold_scores(standings: Standings) -> Picture:
    result = standings.result
    others = [name for name in standings.contenders if name not in standings.roles]
    traces = [_fold_line(standings, name) for name in [*others, *reversed(standings.roles)]]
    if others:
        traces[0] |= {"name": "other candidates", "showlegend": True}
    x = charts.named_axis(charts.thinned(result.plan.folds, 16), title="outer fold")
    figure = charts.figure(traces, x, charts.axis(standings.score_title()), height=340)
    figure["layout"]["legend"]["traceorder"] = "reversed"
    key = "Lines that rise and fall together show folds that are hard for everyone. Pairing removes that."
    return Picture(
        "folds",
        "Scores fold by fold",
        _folds_reading(standings),
        sentences(key, standings.left_out()),
        [figure],
    )


def _fold_line(standings: Standings, name: str) -> Spec:
    result = standings.result
    scores = result.candidates[name].fold_scores
    hovers = [
        hover(name, f"fold {fold}: {number(score)}")
        for fold, score in zip(result.plan.folds, scores, strict=True)
    ]
    if name not in standings.roles:
        return charts.line(range(len(scores)), scores, FAINT, hovers=hovers, width=1)
    trace = charts.line(
        range(len(scores)),
        scores,
        standings.colour(name),
        name=f"{name} ({standings.role(name)})",
        hovers=hovers,
    )
    return {**trace, "mode": "lines+markers"}


def _folds_reading(standings: Standings) -> str:
    result = standings.result
    scores = result.candidates[result.chosen].fold_scores
    spread = (
        f"{result.chosen} scores from {number(min(scores))} to {number(max(scores))}, with a standard "
        f"deviation of {number(stdev(scores), 2)}."
    )
    if min(scores) == max(scores):
        spread = f"{result.chosen} scores {number(scores[0])} on every fold."
    differing = [name for name, pair in standings.gains.items() if not pair.identical]
    if not differing:
        return spread
    other = next((name for name in standings.roles if name in differing), differing[0])
    pair = standings.gains[other]
    return (
        f"{spread} It beats {other} on {pair.losses} of {len(scores)} folds, and their difference has a "
        f"standard deviation of {number(pair.sd, 2)}."
    )
