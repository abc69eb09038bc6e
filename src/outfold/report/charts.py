"""Plotly figures as plain dicts, in one style. Every function here takes plain text and escapes it."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

Spec = dict[str, Any]
Figure = dict[str, Any]

INK, MUTED, GREY, FAINT, GRID = "#1c2430", "#5b6675", "#8d97a5", "#cdd3db", "#eceff3"
TEAL, ORANGE, BLUE, RED = "#0b7a6b", "#d9730d", "#4a63c8", "#c0362c"
WASH = "rgba(11,122,107,0.09)"
_FONT = '-apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, Arial, sans-serif'
_LONGEST_LABEL = 36


def plain(text: str) -> str:
    """Keep text from Plotly, which reads some HTML, %{placeholders} and $TeX$."""
    return re.sub(r"[&<>%$]", lambda found: f"&#{ord(found[0])};", " ".join(text.split()))


def shortened(text: str, length: int = _LONGEST_LABEL) -> str:
    """Cut the middle, since the models of a grid differ at the end."""
    return text if len(text) <= length else f"{text[: length // 2 - 1]}…{text[-(length // 2) :]}"


def hover(*lines: str) -> str:
    return "<br>".join(plain(shortened(line, 90)) for line in lines if line)


def axis(title: str = "", **options: Any) -> Spec:
    return {
        "type": "linear",
        "title": {"text": plain(title), "standoff": 10, "font": {"size": 12}},
        "gridcolor": GRID,
        "zeroline": False,
        "automargin": True,
        "fixedrange": True,
        "ticks": "",
        "ticklabelstandoff": 6,
        **options,
    }


def log_axis(title: str, low: float, high: float) -> Spec:
    """Span `low` to `high`, with round ticks written in full."""
    first, last = math.log10(low), math.log10(high)
    leads = (1, 1.5, 2, 3, 5, 7) if last - first < 1 else (1, 2, 5) if last - first < 3 else (1,)
    powers = range(math.floor(first), math.ceil(last) + 1, 1 + int(last - first) // 8)
    ticks = [lead * 10.0**power for power in powers for lead in leads]
    labels = [f"{tick:,g}" for tick in ticks]
    return axis(title, type="log", range=[first, last], tickvals=ticks, ticktext=labels)


def named_axis(names: Sequence[str], *, bold: str | None = None, **options: Any) -> Spec:
    """Put name k at position k. A category axis would merge equal labels and read some as dates."""
    labels = [
        f"<b>{plain(shortened(name))}</b>" if name == bold else plain(shortened(name)) for name in names
    ]
    ticks = {"tickvals": list(range(len(names))), "ticktext": labels, "tickfont": {"color": INK}}
    return axis(**{**ticks, "range": [-0.5, len(names) - 0.5], "showgrid": False, **options})


def row_axis(names: Sequence[str], *, bold: str | None = None, **options: Any) -> Spec:
    return named_axis(names, bold=bold, range=[len(names) - 0.5, -0.5], **options)


def thinned(names: Sequence[str], most: int) -> list[str]:
    """Blank out names at even steps, so that at most `most` remain."""
    step = math.ceil(len(names) / most)
    return ["" if place % step else name for place, name in enumerate(names)]


def rows_height(n_rows: int) -> int:
    return 84 + n_rows * (40 if n_rows <= 4 else 27 if n_rows <= 16 else 18)


def padded(values: Iterable[float], share: float = 0.06) -> tuple[float, float]:
    ordered = sorted(filter(math.isfinite, values))
    room = share * (ordered[-1] - ordered[0]) or 0.05 * abs(ordered[0]) or 1.0
    return ordered[0] - room, ordered[-1] + room


def figure(
    traces: Iterable[Spec], x: Spec, y: Spec, *, height: int = 320, title: str = "", **layout: Any
) -> Figure:
    data = list(traces)
    has_legend = any(trace.get("showlegend") for trace in data)
    heading = {
        "text": plain(title),
        "font": {"size": 13, "color": INK, "weight": 600},
        "x": 0,
        "y": 1,
        "yanchor": "top",
    }
    return {
        "data": data,
        "layout": {
            "xaxis": x,
            "yaxis": y,
            "height": height,
            "title": {**heading, "pad": {"t": 5}},
            "margin": {"l": 8, "r": 14, "t": 8 + 24 * bool(title) + 24 * has_legend, "b": 8},
            "font": {"family": _FONT, "size": 12, "color": MUTED},
            "showlegend": has_legend,
            "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "font": {"color": INK}},
            "hovermode": "closest",
            "hoverlabel": {"bgcolor": INK, "bordercolor": INK, "font": {"color": "white"}, "align": "left"},
            "dragmode": False,
            "minreducedheight": 16,
            **layout,
        },
    }


def _scatter(
    mode: str, x: Iterable[float | None], y: Iterable[float | None], name: str, hovers: Sequence[str]
) -> Spec:
    return {
        "type": "scatter",
        "mode": mode,
        "x": list(x),
        "y": list(y),
        "name": plain(shortened(name, 60)),
        "showlegend": bool(name),
        "hovertext": list(hovers),
        "hoverinfo": "text" if hovers else "skip",
    }


def dots(
    x: Iterable[float],
    y: Iterable[float],
    colour: str | Sequence[str],
    *,
    name: str = "",
    hovers: Sequence[str] = (),
    **marker: Any,
) -> Spec:
    """A `name` puts the trace in the legend. `hovers` come from `hover`."""
    style = {
        "color": colour,
        "size": 9,
        "opacity": 1,
        "line": {"width": 1.5 * ("open" in marker.get("symbol", ""))},
    }
    return {**_scatter("markers", x, y, name, hovers), "marker": {**style, **marker}}


def line(
    x: Iterable[float | None],
    y: Iterable[float | None],
    colour: str,
    *,
    name: str = "",
    hovers: Sequence[str] = (),
    **style: Any,
) -> Spec:
    return {**_scatter("lines", x, y, name, hovers), "line": {"color": colour, "width": 2, **style}}


def spans(ends: Iterable[tuple[int, float, float]], colour: str, **style: Any) -> Spec:
    """Draw a horizontal stroke for each (row, low, high)."""
    points = [point for row, low, high in ends for point in ((low, row), (high, row), (None, None))]
    return line([x for x, _ in points], [y for _, y in points], colour, **style)


@dataclass(frozen=True)
class Series:
    """One value for each row of a `dumbbells` figure."""

    name: str
    values: Sequence[float]
    colour: str
    symbol: str = "circle"


def dumbbells(
    rows: Sequence[str],
    series: Sequence[Series],
    x: Spec,
    *,
    bold: str | None = None,
    hovers: Sequence[str] = (),
) -> Figure:
    """Set several values side by side on each row."""
    by_row = list(zip(*(one.values for one in series), strict=True))
    hovers = hovers or [
        hover(row, *(f"{one.name}: {one.values[k]:.4g}" for one in series)) for k, row in enumerate(rows)
    ]
    traces = [spans([(k, min(values), max(values)) for k, values in enumerate(by_row)], FAINT)] + [
        dots(s.values, range(len(rows)), s.colour, name=s.name, hovers=hovers, symbol=s.symbol, size=10)
        for s in series
    ]
    return figure(traces, x, row_axis(rows, bold=bold), height=rows_height(len(rows)))


def upright_rule(x: float, colour: str = INK, dash: str = "solid") -> Spec:
    style = {"color": colour, "width": 1, "dash": dash}
    return {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1, "line": style}


def upright_band(low: float, high: float, name: str) -> Spec:
    extent = {"type": "rect", "x0": low, "x1": high, "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    return {**extent, "fillcolor": WASH, "line": {"width": 0}, "name": plain(name), "showlegend": True}


def note(text: str, x: float, y: float, colour: str = MUTED, **options: Any) -> Spec:
    """On a log axis, Plotly wants the logarithm of the position."""
    font = {"color": colour, "size": 11}
    return {
        "text": plain(text),
        "x": x,
        "y": y,
        "showarrow": False,
        "bgcolor": "rgba(255,255,255,0.8)",
        "font": font,
        **options,
    }


def point_labels(
    points: Iterable[tuple[str, float, float]], x: Spec, y: Spec, size: tuple[int, int]
) -> list[Spec]:
    """Label the points in the order given, beside each one, and skip a label that would cover something.

    Both axes need a range. `size` is the plotting area in pixels, roughly.
    """

    def along(value: float, scale: Spec, length: int) -> tuple[float, float]:
        position = math.log10(value) if scale["type"] == "log" else value
        low, high = scale["range"]
        return position, length * (position - low) / (high - low)

    placed = [(shortened(text), *along(a, x, size[0]), *along(b, y, size[1])) for text, a, b in points]
    taken = [(across - 3, across + 3, up) for _, _, across, _, up in placed]
    labels: list[Spec] = []
    for text, x_position, across, y_position, up in placed:
        width = 6 * len(text)
        # A label off its point's line is easily misread, so only the first few may take that risk.
        lifts = (0, 12, -12) if len(labels) < 3 else (0,)
        for lift, (anchor, shift) in product(lifts, (("left", 7), ("right", -7))):
            left = across + shift - (width if anchor == "right" else 0)
            covers = any(a < left + width and left < b and abs(up + lift - c) < 12 for a, b, c in taken)
            if not covers and left > 0 and left + width < size[0]:
                taken.append((left, left + width, up + lift))
                labels.append(note(text, x_position, y_position, xanchor=anchor, xshift=shift, yshift=lift))
                break
    return labels
