import json
import re
import subprocess
import sys

import plotly.graph_objects as go
import pytest
from bs4 import BeautifulSoup

from outfold.phrases import listed, number
from outfold.report.paper_summary import (
    prune_rows,
    prune_sentence,
    reproduce_rows,
    reproduce_sentence,
    timing_rows,
)
from outfold.report.study import study_fragment, study_page


def parsed(html):
    return BeautifulSoup(html.partition("</main>")[0], "html.parser")


def figures_of(element):
    calls = (re.fullmatch(r"figures\.push\((.*)\);", script.string) for script in element.find_all("script"))
    return [json.loads(call[1]) for call in calls if call]


def cards(html):
    return {
        card.dt.text: " ".join(part.text for part in card("dd"))
        for card in parsed(html).select(".facts > div")
    }


def trace_named(figure, name):
    return next(trace for trace in figure["data"] if trace["name"] == name)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("three", "differences folds candidates pairs weights greedy meta-training cost pruning columns"),
        ("combine", "differences folds candidates pairs weights greedy meta-training columns"),
        ("one", "folds candidates columns"),
        ("monitor", "drift gains members"),
        ("prune classes", "curves splits walk savings"),
        ("prune numbers", "curves splits savings"),
        ("reproduce", "errors gains table-2 tests times"),
    ],
)
def test_page_has_the_pictures_that_apply_each_with_a_reading(pages, name, expected):
    pictures = parsed(pages[name])("figure")
    assert [picture["id"] for picture in pictures] == expected.split()
    assert all(picture.select_one(".reading").text.endswith(".") for picture in pictures)


def test_plotly_accepts_every_figure(pages):
    for html in pages.values():
        for figure in figures_of(parsed(html)):
            # The default template takes longer to validate than the figure.
            checked = go.Figure(figure["data"], {**figure["layout"], "template": {}})
            assert len(checked.data) == len(figure["data"])


def test_building_a_page_imports_no_heavy_library():
    code = (
        "import sys, outfold.report.study, outfold.report.monitor, outfold.report.paper;"
        "print({'plotly', 'mlflow', 'prefect', 'sklearn', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_first_screen_gives_the_test_score_or_admits_optimism(studies, pages):
    assert "optimistic" in cards(pages["three"])["Test score"]
    assert cards(pages["one"])["Test score"].startswith(f"{studies['one'].test.score:.4g} rmse On 24 rows")


def test_verdict_is_given_whole_without_repeating_the_headline(studies, pages):
    for name, result in studies.items():
        verdict = parsed(pages[name]).select_one(".verdict").text
        assert not verdict.startswith("Ship")
        assert verdict.endswith(result.verdict.partition("). ")[2])


def test_loss_given_up_is_a_share_of_the_distance_from_a_perfect_score(studies, pages):
    result = studies["auc"]
    chosen, leader = (result.candidates[name].score for name in (result.chosen, result.leader))
    assert cards(pages["auc"])["Given up by request"].startswith(
        f"{(leader - chosen) / (1 - chosen):.1%} of loss"
    )


def test_better_lies_to_the_right_where_greater_is_better(studies, pages):
    result = studies["auc"]
    chosen, leader = (result.candidates[name].score for name in (result.chosen, result.leader))
    figure = figures_of(parsed(pages["auc"]).find(id="differences"))[-1]
    assert trace_named(figure, "leading")["x"] == [pytest.approx(leader - chosen)]
    assert figure["layout"]["shapes"][0]["x1"] == pytest.approx(0.01 * (1 - leader))


def test_a_far_worse_candidate_is_named_but_does_not_set_the_scale(studies, pages):
    result, page = studies["straggler"], parsed(pages["straggler"])
    layout = figures_of(page.find(id="differences"))[-1]["layout"]
    assert layout["xaxis"]["range"][0] > result.gain("blurred", over=result.chosen).mean / 4
    assert "off the scale" in layout["annotations"][0]["text"]
    assert "Too far behind to draw: blurred." in page.find(id="folds").text


def test_a_far_worse_rival_is_drawn_and_the_close_contest_gets_its_own_scale(pages):
    close, every = (
        figure["layout"] for figure in figures_of(parsed(pages["far rival"]).find(id="differences"))
    )
    assert set(every["yaxis"]["ticktext"]) - set(close["yaxis"]["ticktext"]) == {"constant"}
    assert every["xaxis"]["range"][0] < 5 * close["xaxis"]["range"][0] < 0


def test_weights_of_many_members_are_grouped_without_losing_any(studies):
    result = studies["fifty"].model_copy(deep=True)
    stack = result.candidates["stack"]
    for choice in [*stack.fold_choices, stack.final]:
        choice.weights = {f"ridge {k}": 0.02 for k in range(50)}
    figures = figures_of(parsed(study_page(result)).find(id="weights"))
    figure = next(one for one in figures if one["layout"]["title"]["text"] == "stack (convex)")
    assert figure["layout"]["yaxis"]["ticktext"][-1] == "39 others together"
    assert [sum(column) for column in zip(*figure["data"][0]["z"], strict=True)] == pytest.approx([1] * 4)


def test_greedy_path_marks_the_best_step_and_calls_its_loss_a_training_loss(studies):
    result = studies["three"].model_copy(deep=True)
    final = result.candidates["greedy"].final
    final.greedy_order, final.greedy_training_losses = ["A", "B", "A"], [1, 0.0625, 0.1389]
    picture = parsed(study_page(result)).find(id="greedy")
    (figure,) = figures_of(picture)
    assert trace_named(figure, "the ensemble kept")["x"] == [2]
    assert figure["layout"]["yaxis"]["title"]["text"] == "training loss (mse)"
    assert "falls to 0.0625 at step 2, with 1 × A and 1 × B" in picture.text


def test_columns_that_tell_candidates_apart_are_drawn_first_on_a_wide_table(studies):
    result = studies["three"].model_copy(deep=True)
    result.features = [f"x{k}" for k in range(300)]
    for name, candidate in result.candidates.items():
        candidate.columns = result.features[:-1] if name == result.chosen else result.features
    picture = parsed(study_page(result)).find(id="columns")
    (figure,) = figures_of(picture)
    assert figure["layout"]["xaxis"]["ticktext"][0] == "x299"
    assert trace_named(figure, "not needed")["x"] == trace_named(figure, "not needed")["y"] == [0]
    assert "needs 299 of 300 columns" in picture.text


def test_given_predictions_show_no_latency_size_or_base_fits(pages):
    page = parsed(pages["combine"])
    assert not {"latency", "size"} & {cell.text for cell in page("th")}
    assert "base fits" not in page.select_one(".record").text


def test_fragment_is_light_and_has_no_script(studies, hostile_names):
    html = study_fragment(studies["hostile"])
    assert len(html) < 15_000
    assert not parsed(html).select("script, img, a")
    assert set(hostile_names) <= {cell.text for cell in parsed(html)("td")}


def test_monitor_names_the_drifted_member_and_the_one_ahead(pages, hostile_names):
    assert cards(pages["monitor"])["Members that drifted"] == f"1 {hostile_names[0]}"
    assert cards(pages["monitor"])["Members now ahead"] == "1 steady"
    assert parsed(pages["monitor alone"]).h1.text == "No alert for stack"


def test_error_rates_of_a_pruning_are_percentages_and_rmse_is_not(prunings):
    classes, numbers = prunings["classes"], prunings["numbers"]
    assert prune_rows(classes)[2][:2] == [
        "ordered and cut",
        f"{100 * classes.pools['pruned'].held_out_error:.2f}%",
    ]
    assert "keeps 5 of 20 trees" in prune_sentence(numbers)
    assert f"held-out rmse is {numbers.pools['pruned'].held_out_error:.4g}," in prune_sentence(numbers)


def test_reproduced_figures_stand_beside_the_published_ones(reproduction):
    _, large, small = reproduce_rows(reproduction)
    assert (large[:2], small[:2]) == (["wine", "200"], ["wine", "100"])
    assert [text.split()[1] for text in large[2:]] == ["(6.5)", "(4.8)", "(44.7)", "(5.8)"]
    assert reproduce_sentence(reproduction).startswith("With 200 trees")
    assert timing_rows(reproduction)[2] == ["100", "1 (25)", "10 (1,053)", "4"]
    assert len(timing_rows(reproduction.model_copy(update={"ordering_times": None}))) == 1


def test_numbers_and_lists_read_as_prose():
    assert [number(48213.4), number(0.123456), number(-999.96)] == ["48,213", "0.1235", "-1000"]
    assert [listed(list(names)) for names in ("a", "ab", "abcdef")] == [
        "a",
        "a and b",
        "a, b, c and 3 others",
    ]
