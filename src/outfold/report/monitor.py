"""The report of `outfold monitor`."""

from outfold.phrases import counted, listed, number, sentences, signed
from outfold.report import charts
from outfold.report.charts import GREY, INK, ORANGE, RED, TEAL, hover
from outfold.report.page import Fact, Page, Picture, Table, render_page
from outfold.report.summary import monitor_rows
from outfold.schemas.result import MonitorResult


def monitor_page(result: MonitorResult) -> str:
    frozen, rows = result.frozen, monitor_rows(result)
    drifted = [name for name, member in result.members.items() if member.drifted]
    ahead = [name for name, member in result.members.items() if member.beats_ensemble]
    facts = [
        Fact(
            "On the new rows",
            f"{number(frozen.score)} {result.metric}",
            f"95% interval {number(frozen.low)} to {number(frozen.high)}.",
            "bad" if frozen.drifted else "good",
        ),
        Fact("In the study", f"{number(frozen.study_score)} {result.metric}", "The mean outer score."),
    ]
    if result.members:
        facts += [_members_fact("Members that drifted", drifted), _members_fact("Members now ahead", ahead)]
    table = Picture(
        "members",
        "The figures",
        f"Every score is on the same {counted(result.rows, 'row')}.",
        "No weight was refitted on them.",
        table=Table(rows, marked={rows[1][0]}),
    )
    return render_page(
        Page(
            command="monitor",
            name=result.name,
            scope=counted(result.rows, "newly labelled row"),
            headline=f"{result.chosen} needs attention" if result.alert else f"No alert for {result.chosen}",
            verdict=result.verdict,
            facts=facts,
            notices=result.notices,
            sections={"The evidence": [_then_and_now(result, drifted), _gains(result, ahead), table]},
            record={"Model": result.model, "Candidate": result.chosen, "Run": result.run_id or ""},
        )
    )


def _members_fact(label: str, names: list[str]) -> Fact:
    return Fact(label, str(len(names)), listed(names), "bad") if names else Fact(label, "None", "")


def _then_and_now(result: MonitorResult, drifted: list[str]) -> Picture:
    names = [f"{result.chosen} (frozen)", *result.members]
    watched = [result.frozen, *result.members.values()]
    hovers = [
        hover(
            name,
            f"now {number(w.score)} ({number(w.low)} to {number(w.high)})",
            f"study {number(w.study_score)}",
        )
        for name, w in zip(names, watched, strict=True)
    ]
    estimates = [one.study_score for one in watched]
    traces = [
        charts.dots(
            estimates, range(len(names)), INK, name="in the study", hovers=hovers, symbol="diamond-open"
        )
    ]
    for has_drifted, label, colour in ((False, "on the new rows", TEAL), (True, "drifted", RED)):
        rows = [row for row, one in enumerate(watched) if one.drifted == has_drifted]
        traces += [
            charts.spans([(row, watched[row].low, watched[row].high) for row in rows], colour),
            charts.dots(
                [watched[r].score for r in rows], rows, colour, name=label, hovers=[hovers[r] for r in rows]
            ),
        ]
    y = charts.row_axis(names, bold=names[0], showgrid=True)
    change = f"from {number(result.frozen.study_score)} to {number(result.frozen.score)}"
    reading = sentences(
        f"{result.chosen} went {change}, which",
        "counts as drift." if result.frozen.drifted else "does not count as drift.",
        f"Among its members, {listed(drifted)} drifted." if drifted else "",
    )
    reach = charts.padded(
        value for one in watched for value in (one.low, one.high, one.score, one.study_score)
    )
    figure = charts.figure(
        traces, charts.axis(result.metric, range=reach), y, height=charts.rows_height(len(names))
    )
    return Picture("drift", "Then and now", reading, "Bars are 95% intervals on the new rows.", [figure])


def _gains(result: MonitorResult, ahead: list[str]) -> Picture | None:
    gains = {
        name: (member.gain, member.gain_low, member.gain_high)
        for name, member in result.members.items()
        if member.gain is not None and member.gain_low is not None and member.gain_high is not None
    }
    if not gains:
        return None
    traces = []
    for row, (name, (gain, low, high)) in enumerate(gains.items()):
        colour = ORANGE if name in ahead else GREY
        text = hover(name, f"gain {signed(gain)} ({signed(low)} to {signed(high)})")
        traces += [
            charts.spans([(row, low, high)], colour),
            charts.dots([gain], [row], colour, hovers=[text]),
        ]
    reach = charts.padded([0.0, *(value for gain in gains.values() for value in gain)])
    figure = charts.figure(
        traces,
        charts.axis(f"← worse · gain in {result.metric} over the frozen model · better →", range=reach),
        charts.row_axis(list(gains)),
        height=charts.rows_height(len(gains)),
        shapes=[charts.upright_rule(0, TEAL)],
    )
    reading = (
        f"{result.chosen} is now beaten by {listed(ahead)}."
        if ahead
        else f"No member clearly beats {result.chosen}."
    )
    key = "Paired differences on the same rows, with their intervals."
    return Picture("gains", "Each member against the ensemble", reading, key, [figure])
