"""Why a study's ensembles help or do not: disagreement, weights, the greedy path, and fit against evidence."""

from collections import Counter
from statistics import fmean

import numpy as np

from outfold.core.greedy import GreedyPath
from outfold.core.paired import Disagreement
from outfold.report import charts
from outfold.report.charts import GREY, ORANGE, TEAL, WASH, Figure, Series, hover
from outfold.report.page import Picture
from outfold.report.phrases import counted, listed, number, sentences
from outfold.report.standings import Standings
from outfold.schemas.result import CandidateResult

_MOST_MEMBERS = 12
_MOST_LABELLED_PAIRS = 15
_WEIGHT_COLOURS = [[0, "#eda55d"], [0.5, "#f7f8fa"], [1, "#4db3a4"]]


def pairs_worth_averaging(standings: Standings) -> Picture | None:
    pairs = sorted(standings.result.disagreements, key=lambda pair: pair.twice_gap - pair.disagreement)
    if not pairs:
        return None
    helpful = [pair for pair in pairs if pair.averaging_helps]
    best = pairs[0]
    reading = sentences(
        f"Averaging beats the better model for {len(helpful):,} of {counted(len(pairs), 'pair')}.",
        f"It {'gains most' if helpful else 'comes closest'} for {best.first} and {best.second}: D is "
        f"{number(best.disagreement, 3)}, and twice their gap {number(best.twice_gap, 3)}.",
    )
    key = (
        "D is the mean squared difference between two models' outer predictions. Under squared error, their "
        "average beats the better one exactly when D exceeds twice the gap between their errors."
    )
    return Picture("pairs", "Which pairs are worth averaging", reading, key, [_pairs_figure(pairs)])


def _pairs_figure(pairs: list[Disagreement]) -> Figure:
    # Identical models have D = 0, which a log axis cannot place, so the smallest values sit on a floor.
    floor = 1e-6 * max(max(pair.disagreement, pair.twice_gap) for pair in pairs) or 1e-6
    places = {pair: (max(pair.twice_gap, floor), max(pair.disagreement, floor)) for pair in pairs}
    gaps, disagreements = zip(*places.values(), strict=True)
    low, high = min(*gaps, *disagreements) / 2, max(*gaps, *disagreements) * 2
    x = charts.log_axis("twice the gap in mean squared error", low, high)
    y = charts.log_axis("disagreement D", min(disagreements) / 2, max(disagreements) * 2)
    traces = [
        {
            **charts.line([low, high, low], [low, high, high], WASH, width=0),
            "fill": "toself",
            "fillcolor": WASH,
        },
        charts.line([low, high], [low, high], TEAL, width=1),
    ]
    few = len(pairs) <= _MOST_LABELLED_PAIRS
    for helps, name, colour in (
        (True, "averaging helps", TEAL),
        (False, "the better model alone wins", GREY),
    ):
        group = [pair for pair in pairs if pair.averaging_helps == helps]
        hovers = [
            hover(p.first, p.second, f"D {p.disagreement:.3g}, twice the gap {p.twice_gap:.3g}")
            for p in group
        ]
        across, up = [places[pair][0] for pair in group], [places[pair][1] for pair in group]
        style = {"size": 9 if few else 5, "opacity": 1 if few else 0.6}
        traces.append(charts.dots(across, up, colour, name=name, hovers=hovers, **style))
    points = [(f"{pair.first} + {pair.second}", *places[pair]) for pair in pairs if few]
    return charts.figure(traces, x, y, height=380, annotations=charts.point_labels(points, x, y, (720, 290)))


def _fitted(standings: Standings, *kinds: str) -> dict[str, CandidateResult]:
    """Return the ensembles of these kinds: the chosen one first, then by score."""
    candidates = standings.result.candidates
    names = [standings.result.chosen, *standings.ranking]
    return {name: candidates[name] for name in names if candidates[name].recipe.kind in kinds}


def weights(standings: Standings) -> Picture | None:
    ensembles = _fitted(standings, "stack", "greedy") | _fitted(standings, "best_single")
    if not ensembles:
        return None
    figures = [_weights_figure(name, one, standings.result.plan.folds) for name, one in ensembles.items()]
    reading = sentences(*(_weights_reading(name, one) for name, one in list(ensembles.items())[:3]))
    key = (
        "Each outer fold fits its own weights, and the final model fits them on all rows. Weights that swing "
        "from fold to fold mark members that can stand in for each other."
    )
    return Picture("weights", "Weights across outer folds", reading, key, figures)


def _members_by_weight(ensemble: CandidateResult) -> list[str]:
    totals: dict[str, float] = {}
    for choice in [*ensemble.fold_choices, ensemble.final]:
        for member, weight in choice.weights.items():
            totals[member] = totals.get(member, 0.0) + abs(weight)
    return sorted(totals, key=totals.__getitem__, reverse=True)


def _weights_reading(name: str, ensemble: CandidateResult) -> str:
    if not (members := _members_by_weight(ensemble)):
        return f"{name} gives no model any weight."
    shares = [choice.weights.get(members[0], 0.0) for choice in ensemble.fold_choices]
    if ensemble.recipe.kind == "best_single":
        return f"{name} picks {members[0]} in {np.count_nonzero(shares)} of {len(shares)} folds."
    low, high = f"{min(shares):.2f}", f"{max(shares):.2f}"
    return f"{name} leans most on {members[0]}, with {low if low == high else f'{low} to {high}'}."


def _weights_figure(name: str, ensemble: CandidateResult, folds: list[str]) -> Figure:
    members, columns = _members_by_weight(ensemble), [*folds, "final"]
    choices = [*ensemble.fold_choices, ensemble.final]
    rows = [(member, [member]) for member in members]
    if len(members) > _MOST_MEMBERS:
        rest = members[_MOST_MEMBERS - 1 :]
        rows[_MOST_MEMBERS - 1 :] = [(f"{len(rest)} others together", rest)]
    cells = [[sum(choice.weights.get(m, 0.0) for m in group) for choice in choices] for _, group in rows]
    largest = max([1.0, *(abs(weight) for row in cells for weight in row)])
    legible = len(columns) <= 21
    heatmap = {
        "type": "heatmap",
        "z": cells,
        "zmin": -largest,
        "zmax": largest,
        "colorscale": _WEIGHT_COLOURS,
        "showscale": False,
        "xgap": 2 * legible,
        "ygap": 2,
        "text": [[f"{weight:.2f}" if weight and legible else "" for weight in row] for row in cells],
        "texttemplate": "%{text}",
        "textfont": {"color": charts.INK, "size": 11},
        "hoverinfo": "text",
        "hovertext": [
            [hover(label, f"{column}: {weight:.3g}") for column, weight in zip(columns, row, strict=True)]
            for (label, _), row in zip(rows, cells, strict=True)
        ],
    }
    meta = f" ({ensemble.recipe.meta})" if ensemble.recipe.meta else ""
    return charts.figure(
        [heatmap],
        charts.named_axis(columns if legible else [""] * len(folds) + ["final"], bold="final"),
        charts.row_axis([label for label, _ in rows]),
        height=62 + 26 * max(len(rows), 1),
        title=name + meta,
    )


def greedy_path(standings: Standings) -> Picture | None:
    paths = [(name, c.final) for name, c in _fitted(standings, "greedy").items() if c.final.greedy_order]
    if not paths:
        return None
    name, choice = paths[0]
    added, losses = choice.greedy_order, choice.greedy_training_losses
    # With each step as a model of its own, the weighted ones are the steps kept.
    kept = int(np.count_nonzero(GreedyPath(np.arange(len(added)), np.array(losses)).best_weights(len(added))))
    steps = range(1, len(added) + 1)
    entries = [added.index(member) for member in dict.fromkeys(added)]
    hovers = [
        hover(f"step {k + 1} adds", added[k], f"training loss {number(losses[k], 5)}")
        for k in range(len(added))
    ]
    loss_name = "mse" if standings.result.metric in ("rmse", "r2") else standings.result.metric
    x = charts.axis("step", range=charts.padded(steps, 0.02))
    y = charts.axis(f"training loss, from {loss_name}", range=charts.padded(losses, 0.12))
    traces = [
        charts.line(steps, losses, GREY, hovers=hovers, width=1.5),
        charts.dots(
            [k + 1 for k in entries], [losses[k] for k in entries], TEAL, name="a new member enters", size=8
        ),
        charts.dots(
            [kept], [losses[kept - 1]], ORANGE, name="the ensemble kept", symbol="diamond-open", size=14
        ),
    ]
    labels = charts.point_labels([(added[k], k + 1, losses[k]) for k in entries], x, y, (720, 230))
    counts = Counter(added[:kept]).most_common()
    reading = (
        f"{name} starts from {added[0]}, and no addition lowers its training loss."
        if kept == 1
        else f"{name} starts from {added[0]} at {number(losses[0])} and is lowest, {number(losses[kept - 1])}, at "
        f"step {kept}, with {listed([f'{count} × {member}' for member, count in counts])}."
    )
    key = (
        "Each step adds the model that helps most, with replacement. The loss is on the OOF rows that guide "
        "the selection, so it is a fitted result and no evidence."
    )
    return Picture(
        "greedy", "The greedy path", reading, key, [charts.figure(traces, x, y, annotations=labels)]
    )


def meta_training(standings: Standings) -> Picture | None:
    fitted = {}
    for name, ensemble in _fitted(standings, "stack", "greedy", "best_single").items():
        if scores := [
            c.meta_training_score for c in ensemble.fold_choices if c.meta_training_score is not None
        ]:
            fitted[name] = fmean(scores)
    if not fitted:
        return None
    series = [
        Series("meta-training (fitted)", list(fitted.values()), ORANGE, "circle-open"),
        Series("outer (held out)", [standings.score(name) for name in fitted], TEAL),
    ]
    flattery = {name: standings.advantage(score, standings.score(name)) for name, score in fitted.items()}
    most = max(flattery, key=flattery.__getitem__)
    both = f"{number(fitted[most])} in meta-training and {number(standings.score(most))} on outer folds"
    reading = (
        f"{most} flatters itself most, with {both}."
        if flattery[most] > 0
        else f"No ensemble looks better in meta-training than it proves to be: {most} has {both}."
    )
    key = "Only the outer score is evidence. The meta-training score is on the rows that chose the weights."
    if standings.result.kind == "compare":
        key += " It can still be the worse one, since inner fits see fewer rows."
    title = standings.score_title("mean")
    figure = charts.dumbbells(list(fitted), series, title, bold=standings.result.chosen)
    return Picture("meta-training", "Meta-training beside outer score", reading, key, [figure])
