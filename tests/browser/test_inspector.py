"""Every chart of the inspector, by mouse and by keyboard: the books listed are those that the mark counts."""

import re
from functools import partial

import pytest
from playwright.sync_api import expect

from annotation.projects.directory import open_store
from imagine.books.samples import sample_books
from imagine.evaluation.inspection import Inspection
from imagine.model.branches import BRANCHES
from imagine.model.registry import add_bundle
from tests.support.browser import choose, click_point, open_page
from tests.support.embedded import embedded_server
from tests.support.server import wait_for

# Each chart whose marks state a number of books, and where their text has it.
COUNTING = {
    **dict.fromkeys(["Two versions, by genre", "F1 by genre", "F1 by sub-genre"], r"on (\d+) books"),
    **dict.fromkeys(["Branches by blurb length", "Branches by genre"], r"(\d+) of \d+ to"),
    **dict.fromkeys(["Genres that go together", "Mispredictions"], r"(\d+) books"),
    "Routes": r"(\d+)$",
}
OTHERS = {
    "The gate's probabilities",
    "What the gate is worth",
    "Reliability of the scores",
    "Precision against coverage",
    "Accuracy against cost",
}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with embedded_server(store := open_store(folder=tmp_path_factory.mktemp("inspector"))) as server:
        yield server
    store.close()


@pytest.fixture
def page(browser, app):
    page = open_page(browser, app.url, "inspector")
    yield page
    assert page.faults == [] and not page.locator(".toast-body.error").count()
    page.context.close()


def chart(page, title):
    return page.get_by_role("region", name=title, exact=True).locator(".plot")


def listed(page, action):
    """How many books are listed after `action`, and the titles on the first page."""
    if (show_all := page.get_by_role("button", name="Show all")).count():
        show_all.click()
    expect(show_all).to_have_count(0)
    action()
    expect(show_all).to_be_visible()
    return int(page.locator("#listing h3").inner_text().split()[0]), page.locator("#listing .title").all_inner_texts()


def go_to(plot, *keys):
    """The text of the mark that the keys lead to."""
    for key in keys:
        plot.press(key)
    return plot.locator(".mark-caption").inner_text()


def click_current_mark(page, plot):
    """A real mouse click on the bar, dot or cell that the keyboard is at, which is not the last."""
    page.mouse.move(0, 0)
    plot.evaluate("(plot) => plot.scrollIntoView()")
    go_to(plot, "ArrowDown")
    plot.blur()  # Plotly delays a hover that closely follows another, so the earlier one is cleared first
    go_to(plot, "ArrowUp")
    wait_for(lambda: plot.evaluate("(plot) => plot._hoverdata?.length"))
    x, y = plot.evaluate(
        """(plot) => {
            const [{ x, y, xaxis, yaxis, curveNumber, pointNumber, data }] = plot._hoverdata;
            const bar = data.type === "bar" && plot.querySelectorAll(".trace.bars")[curveNumber].querySelectorAll("path")[pointNumber];
            const box = (bar || plot).getBoundingClientRect();
            if (bar) return [box.x + box.width / 2, box.y + box.height / 2];
            return [box.x + xaxis._offset + xaxis.l2p(x), box.y + yaxis._offset + yaxis.l2p(y)];
        }"""
    )
    page.mouse.move(x, y, steps=3)
    plot.locator(".hovertext").first.wait_for()
    page.mouse.click(x, y)


def test_a_visitors_first_click_offers_the_sample_books(page):
    click_point(page, "F1 by genre", ".point path")
    page.get_by_role("button", name="Inspect the sample books").click()
    expect(page.locator("#listing h3")).to_contain_text("24 books")
    expect(page.locator("#overview h2").first).to_be_in_viewport()


def inspect_samples(page, other=None):
    expect(page.locator("#overview")).to_contain_text("as recorded")
    choose(page, "Books", "The sample books")
    if other:
        choose(page, "Compare with", other)
    page.locator("#inspect").click()
    expect(page.locator("#listing h3")).to_contain_text("24 books")


def test_a_chart_is_drawn_once_and_again_only_at_a_new_width(page):
    """A second drawing replaces the marks, and loses a click on them."""

    def drawn_times(times):
        page.wait_for_function("count => drawn.length >= count", arg=times * len(titles))
        page.wait_for_timeout(500)
        assert sorted(page.evaluate("drawn")) == sorted(titles * times)

    expect(page.locator('#overview .plot[tabindex="0"]').last).to_be_visible()
    page.evaluate("""() => {
        const draw = Plotly.newPlot;
        window.drawn = [];
        Plotly.newPlot = (plot, ...figure) => (drawn.push(plot.closest("section").ariaLabel), draw(plot, ...figure));
    }""")
    inspect_samples(page)
    titles = page.locator("#overview .chart h3").all_inner_texts()
    drawn_times(1)
    page.set_viewport_size({"width": 1200, "height": 768})
    drawn_times(2)


def test_every_chart_lists_the_books_that_it_counts(page, app, model, pytestconfig, monkeypatch):
    monkeypatch.setenv("IMAGINE_HOME", str(app.services.store.folder))
    other = add_bundle(pytestconfig.rootpath / "tests" / "fixtures" / "bundle-format-2")
    page.reload()
    inspect_samples(page, other)
    titles = set(page.locator("#overview .chart h3").all_inner_texts())
    assert titles | {"F1 by sub-genre", "Accuracy against cost"} == set(COUNTING) | OTHERS
    expect(page.locator('#overview .plot[tabindex="0"]')).to_have_count(len(titles))

    for title in sorted(titles - OTHERS):
        plot = chart(page, title)
        for keys in (["End"], ["ArrowUp"] * 2):
            count = int(re.search(COUNTING[title], go_to(plot, *keys))[1])
            assert listed(page, partial(plot.press, "Enter"))[0] == count, (title, keys)
        go_to(plot, "Home")
        while (text := go_to(plot)).count(": 0 of") or "F1 0.0" in text or " 0 books" in text:  # no bar to click
            assert go_to(plot, "ArrowDown") != text
        by_keyboard = listed(page, partial(plot.press, "Enter"))
        if title == "Routes":
            assert listed(page, partial(click_point, page, title, ".sankey-node .node-rect")) == by_keyboard
        else:
            assert listed(page, partial(click_current_mark, page, plot)) == by_keyboard, title

    with page.expect_download() as download:
        page.get_by_role("region", name="Two versions, by genre").get_by_role("link", name="CSV").click()
    header = wait_for(download.value.path().read_text).splitlines()[0]
    assert header.endswith(f"F1 of {model.version},F1 of {other}")
    expect(chart(page, "Two versions, by genre").locator(".legendtext")).to_have_text([model.version, other])


def test_the_other_charts_lead_to_the_books_that_the_library_finds(page, model):
    books = [model.taxonomy.labelled(book) for book in sample_books()]
    inspection = Inspection(books, model.score(books))
    inspect_samples(page)

    plot = chart(page, "What the gate is worth")
    better = inspection.branch_f1 > inspection.f1[:, None]
    counts = dict(zip(BRANCHES, better.sum(0), strict=True)) | {"gate": 24, "hindsight": better.any(1).sum()}
    go_to(plot, "Home")
    for row in inspection.views["worth"]:
        assert listed(page, partial(plot.press, "Enter"))[0] == counts[row["routing"]], row["routing"]
        go_to(plot, "ArrowDown")

    plot = chart(page, "Reliability of the scores")
    go_to(plot, "End", "ArrowUp")
    expected = inspection.select({"score from": int(inspection.views["reliability"][-2]["mean_score"] * 10) / 10})
    assert sorted(listed(page, partial(click_current_mark, page, plot))[1]) == sorted(books[n].title for n in expected)

    plot = chart(page, "The gate's probabilities")
    title = go_to(plot, "Home")
    plot.press("Enter")
    expect(page.locator("#details h2").first).to_contain_text(title)
    page.reload()
    inspect_samples(page)
    click_point(page, "The gate's probabilities", ".point")
    expect(page.locator("#details")).to_contain_text("Similar labelled books")


def test_a_click_is_answered_if_it_crosses_the_end_of_gradios_stream(page):
    expect(page.locator('#overview .plot[tabindex="0"]').first).to_be_visible()
    expect(page.get_by_role("link", name="Sign in")).to_be_visible()
    held = []
    page.route("**/queue/data*", lambda route: held.append((route, route.fetch())), times=1)

    def open_a_new_stream():
        """A call opens none while that of the page's loading is still open."""
        choose(page, "Books", "The shipped model's recorded test")
        choose(page, "Books", "The sample books")
        page.wait_for_timeout(300)
        return held

    wait_for(open_a_new_stream)  # the server has ended this stream, but the page does not know
    with page.expect_request_finished(lambda request: "queue/join" in request.url):
        page.locator("#inspect").click()
    page.wait_for_timeout(100)
    held[0][0].fulfill(response=held[0][1])
    expect(page.locator("#listing h3")).to_contain_text("24 books")
