"""What a study's ensembles fitted: weights, the greedy path, and the score of that fit."""

from collections import Counter
from statistics import fmean

import numpy as np

from outfold.core.greedy import GreedyPath
from outfold.phrases import listed, number, sentences
from outfold.report import charts
from outfold.report.charts import GREY, ORANGE, TEAL, Figure, Series, hover
from outfold.report.page import Picture
from outfold.report.standings import Standings
from outfold.schemas.result import CandidateResult

_MOST_MEMBERS = 12
_WEIGHT_COLOURS = [[0, "#eda55d"], [0.5, "#f7f8fa"], [1, "#4db3a4"]]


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
    # One left margin for all, so that the folds line up down the page.
    longest = max(len(label) for figure in figures for label in figure["layout"]["yaxis"]["ticktext"])
    for figure in figures:
        figure["layout"]["margin"]["l"] = 16 + 7 * min(longest, 24)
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
    members = _members_by_weight(ensemble)
    shares = [choice.weights.get(members[0], 0.0) for choice in ensemble.fold_choices]
    if ensemble.recipe.kind == "best_single":
        return f"{name} picks {members[0]} in {np.count_nonzero(shares)} of {len(shares)} folds."
    low, high = f"{min(shares):.2f}", f"{max(shares):.2f}"
    return (
        f"{name} leans most on {members[0]}, with a weight of {low if low == high else f'{low} to {high}'}."
    )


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
        charts.named_axis([*(folds if legible else [""] * len(folds)), "final"], bold="final"),
        charts.row_axis([label for label, _ in rows]),
        height=70 + 28 * len(rows),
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
    metric = "mse" if standings.result.metric in ("rmse", "r2") else standings.result.metric
    loss_name = f"from {metric}" if standings.result.greater_is_better and metric != "mse" else metric
    x = charts.log_axis("step", 0.93, len(added) * 1.07)
    y = charts.axis(f"training loss ({loss_name})", range=charts.padded(losses, 0.12))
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
    members = listed([f"{count} × {member}" for member, count in Counter(added[:kept]).most_common()])
    reading = (
        f"{name} starts from {added[0]}, and no addition lowers its training loss."
        if kept == 1
        else f"From {number(losses[0])} for {added[0]} alone, the training loss of {name} falls to "
        f"{number(losses[kept - 1])} at step {kept}, with {members}."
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
    x = charts.axis(standings.score_title("mean"))
    figure = charts.dumbbells(list(fitted), series, x, bold=standings.result.chosen)
    return Picture("meta-training", "Meta-training and outer scores", reading, key, [figure])
