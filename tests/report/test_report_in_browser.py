import pytest
from browser import chromium_page

from outfold.report.study import study_fragment

PAGES = ["fifty", "one", "twins", "straggler", "prune classes", "monitor", "monitor alone", "reproduce"]
MARKS_IN_EACH_PLOT = """plots => plots.map(
    plot => plot.querySelectorAll('.cartesianlayer :is(.point, .js-line, .hm image)').length)"""


@pytest.fixture(scope="module")
def tab():
    with chromium_page() as page:
        yield page


@pytest.fixture
def show(tab, tmp_path):
    """Open HTML from a file. Any console message, script error or other request then fails the test."""
    file, complaints = tmp_path / "report.html", []

    def requested(request):
        if request.url != file.as_uri() and not request.url.startswith(("data:", "blob:")):
            complaints.append(request.url)

    def complained(problem):
        complaints.append(str(problem))

    def opened(html, *, drawn=True):
        file.write_text(html, encoding="utf-8")
        tab.goto(file.as_uri())
        if drawn:
            tab.wait_for_selector("body[data-drawn]")
        return tab

    listeners = {"request": requested, "console": complained, "pageerror": complained}
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield opened
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert complaints == []


@pytest.mark.parametrize("name", PAGES)
def test_every_picture_is_drawn_without_errors_or_requests(show, pages, name):
    tab = show(pages[name])
    marks = tab.eval_on_selector_all(".plot", MARKS_IN_EACH_PLOT)
    assert marks
    assert all(marks)
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_hostile_names_stay_text_in_prose_labels_and_hovers(show, pages, hostile_names):
    tab = show(pages["hostile"])
    assert tab.inner_text("h1") == f"Ship {hostile_names[1]}"
    assert tab.locator("header .warning").all_inner_texts()[-1] == f"Warning {hostile_names[1]}"
    assert tab.evaluate("document.querySelector('header').getBoundingClientRect().bottom < innerHeight")
    assert tab.title().startswith(hostile_names[0])
    for selector in ("#candidates td", "#differences .ytick"):
        assert set(hostile_names) <= set(tab.locator(selector).all_text_contents())
    assert set(hostile_names[3:]) <= set(tab.locator("#columns .xtick").all_text_contents())
    assert any(hostile_names[1] in text for text in tab.locator("#folds .legendtext").all_text_contents())

    plot = tab.locator("#differences .plot").last
    hovers = []
    for point in plot.locator(".trace:has(.point):not(:last-child) .point").all():
        point.hover(force=True)
        tab.wait_for_timeout(70)  # Plotly redraws a hover label at most every 50 ms.
        hovers += plot.locator(".hovertext .line").all_text_contents()
    assert {hostile_names[0], *hostile_names[2:]} <= set(hovers)
    assert tab.locator("main :is(a, img, u, i)").count() == 0
    assert tab.evaluate("typeof hacked") == "undefined"


def test_page_draws_inside_a_sandboxed_frame_as_in_mlflow(show, pages):
    tab = show(
        '<link rel="icon" href="data:,"><iframe sandbox="allow-scripts" width=900 height=700></iframe>',
        drawn=False,
    )
    load = "(frame, html) => { frame.src = URL.createObjectURL(new Blob([html], {type: 'text/html'})) }"
    tab.eval_on_selector("iframe", load, pages["three"])
    frame = tab.frame_locator("iframe")
    frame.locator("body[data-drawn]").wait_for()
    marks = frame.locator(".plot").evaluate_all(MARKS_IN_EACH_PLOT)
    assert len(marks) >= 9
    assert all(marks)


def test_fragment_folds_a_long_table_and_leaves_the_notebook_unstyled(show, studies):
    host = '<meta charset="utf-8"><h1>Notebook</h1><table><tr><td>cell</td></tr></table>'
    styles = """['body', 'h1', 'td'].map(tag => getComputedStyle(document.querySelector(tag)))
        .map(style => [style.font, style.color, style.padding])"""
    before = show(host, drawn=False).evaluate(styles)
    tab = show(host + study_fragment(studies["fifty"]), drawn=False)
    assert tab.evaluate(styles) == before

    rows = tab.locator(".outfold tbody tr:visible")
    assert rows.count() <= 15
    assert tab.is_visible(".marked")
    tab.click(".table summary")
    assert rows.count() == 54
