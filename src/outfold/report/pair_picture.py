"""Which pairs of models are worth averaging: their disagreement D against twice their gap."""

from outfold.core.paired import Disagreement
from outfold.phrases import counted, number, sentences
from outfold.report import charts
from outfold.report.charts import GREY, INK, TEAL, WASH, Figure, Series, hover
from outfold.report.page import Picture
from outfold.report.standings import Standings

_MOST_NAMED_PAIRS = 10


def pairs_worth_averaging(standings: Standings) -> Picture | None:
    place = {name: rank for rank, name in enumerate(standings.ranking)}

    def interest(pair: Disagreement) -> tuple[bool, int, float]:
        # A large gain between two poor models matters less than a small one for the best model.
        better = min(place[pair.first], place[pair.second])
        return not pair.averaging_helps, better, pair.twice_gap - pair.disagreement

    pairs = sorted(standings.result.disagreements, key=interest)
    if not pairs:
        return None
    n_helpful, first = sum(pair.averaging_helps for pair in pairs), pairs[0]
    better, partner = sorted((first.first, first.second), key=place.__getitem__)
    reading = sentences(
        f"Averaging beats the better model for {n_helpful:,} of {counted(len(pairs), 'pair')}.",
        f"The best model to gain is {better}, with {partner}:"
        if n_helpful
        else f"For {better}, {partner} comes closest:",
        f"D is {number(first.disagreement, 3)}, and twice their gap {number(first.twice_gap, 3)}.",
    )
    key = (
        "D is the mean squared difference between two models' outer predictions. Under squared error, their "
        "average beats the better one exactly when D exceeds twice the gap between their errors."
    )
    figures = [_named_pairs(pairs[:_MOST_NAMED_PAIRS])]
    if len(pairs) > _MOST_NAMED_PAIRS:
        figures.append(_every_pair(pairs))
    return Picture("pairs", "Pairs worth averaging", reading, key, figures)


def _on_log_scale(pairs: list[Disagreement]) -> tuple[list[float], list[float]]:
    """Return each D and twice each gap. Identical models have zeros, which are raised to a floor."""
    floor = 1e-8 * max(max(pair.disagreement, pair.twice_gap) for pair in pairs) or 1e-8
    return [max(p.disagreement, floor) for p in pairs], [max(p.twice_gap, floor) for p in pairs]


def _hover(pair: Disagreement) -> str:
    return hover(pair.first, pair.second, f"D {pair.disagreement:.3g}, twice the gap {pair.twice_gap:.3g}")


def _named_pairs(pairs: list[Disagreement]) -> Figure:
    disagreements, gaps = _on_log_scale(pairs)
    x = charts.log_axis("squared error", min(disagreements + gaps) / 1.4, max(disagreements + gaps) * 1.4)
    series = [
        Series("twice the gap", gaps, INK, "diamond-open"),
        Series("disagreement D", disagreements, INK),
    ]
    rows = [f"{charts.shortened(p.first, 16)} + {charts.shortened(p.second, 16)}" for p in pairs]
    figure = charts.dumbbells(rows, series, x, hovers=[_hover(pair) for pair in pairs])
    helpful = [(row, gaps[row], disagreements[row]) for row, p in enumerate(pairs) if p.averaging_helps]
    figure["data"].insert(1, charts.spans(helpful, TEAL, name="averaging helps", width=5))
    return figure


def _every_pair(pairs: list[Disagreement]) -> Figure:
    disagreements, gaps = _on_log_scale(pairs)
    low, high = min(disagreements + gaps) / 2, max(disagreements + gaps) * 2
    region = charts.line([low, high, low], [low, high, high], WASH, name="averaging helps", width=0)
    colours = [TEAL if pair.averaging_helps else GREY for pair in pairs]
    traces = [
        {**region, "fill": "toself", "fillcolor": WASH},
        charts.line([low, high], [low, high], TEAL, width=1),
        charts.dots(gaps, disagreements, colours, hovers=[_hover(p) for p in pairs], size=5, opacity=0.7),
    ]
    x = charts.log_axis("twice the gap in squared error", low, high)
    y = charts.log_axis("disagreement D", min(disagreements) / 2, max(disagreements) * 2)
    return charts.figure(traces, x, y, height=400, title="Every pair")
