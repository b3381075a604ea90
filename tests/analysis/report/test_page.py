"""The page in a real browser."""

import shutil

import pandas as pd
import pytest
from matplotlib.image import imread

from analysis.cluster import cluster
from analysis.clustering import plots
from analysis.figures import GROUP_COLOURS
from analysis.report import explorer, report

ANGER, JOY = "#D55E00", "#E69F00"
TWO = ["anger", "joy"]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright, of the dev extra, is not installed")
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not path:
        pytest.skip("there is no chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Open a page offline; afterwards, require that it fetched nothing, ran no text as code, and had no error."""
    context = browser.new_context(offline=True, has_touch=True, viewport={"width": 1100, "height": 800})
    tab, requests, errors = context.new_page(), [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("pageerror", lambda error: errors.append(error))
    tab.on("console", lambda message: errors.append(message.text))

    def opened(page, view=""):
        tab.goto(page.as_uri() + view)
        return tab

    yield opened
    assert len({url.partition("#")[0] for url in requests if not url.startswith(("data:", "blob:"))}) == 1
    assert not errors and tab.evaluate("window.attacked") is None
    context.close()


def fills(tab):
    return tab.eval_on_selector_all("#points path", "points => points.map(point => point.getAttribute('fill'))")


def uses(store, word):
    return store.occurrences.query("word == @word").sort_values("sentence")


def listed(tab):
    return tab.locator("#list p").all_text_contents()


def texts(store, word):
    return store.sentences["text"][uses(store, word)["sentence"]].tolist()


def seen(tab):
    menus = tab.eval_on_selector_all("#explorer :is(select, input)", "all => all.map(each => each.value)")
    return menus, fills(tab), listed(tab), tab.text_content("#scores"), tab.locator("[aria-selected]").all_inner_texts()


def test_the_keyboard_reaches_every_sentence_as_it_was_written(awkward, visit):
    tab = visit(awkward.page)
    assert set(tab.locator("#word option").all_text_contents()) == set(awkward.store.words["word"])
    for word in ("__proto__", "<b>&_%#", "😭"):
        tab.select_option("#word", label=word)
        assert listed(tab) == texts(awkward.store, word) and set(tab.locator("#list mark").all_inner_texts()) == {word}
    tab.focus("#plot")
    read = []
    for _ in listed(tab):
        tab.keyboard.press("ArrowRight")
        read.append(tab.evaluate("document.querySelector('[aria-selected] p').textContent"))
    assert sorted(read) == sorted(listed(tab))
    tab.focus("#legend button")
    tab.keyboard.press("Enter")
    assert len(listed(tab)) == 14 and tab.evaluate("document.activeElement.ariaPressed") == "true"
    assert tab.locator("script").count() == 2 and not tab.locator("i, u, img[src=x]").count()


def test_a_chosen_sentence_and_method_hold(awkward, visit):
    tab = visit(awkward.page, "#word=cold&method=raw vectors")
    tab.select_option("#model", index=1)
    tab.locator("#points path").nth(9).tap(force=True)
    tab.locator("#points path").nth(5).hover(force=True)
    assert tab.text_content("#tip") == texts(awkward.store, "cold")[5]
    assert tab.text_content("[aria-selected] p") == texts(awkward.store, "cold")[9]
    tab.select_option("#method", label="supervised subspace")
    tab.select_option("#word", label="plain0")
    assert tab.input_value("#method") == "raw vectors" and fills(tab) == [ANGER] * 14
    tab.select_option("#word", label="cold")
    assert tab.input_value("#method") == "supervised subspace"


def test_the_view_survives_reload_back_and_a_shared_link(awkward, visit):
    tab = visit(awkward.page)
    opening = seen(tab)
    tab.select_option("#word", label="<b>&_%#")
    earlier = seen(tab)
    tab.select_option("#colour", label="cluster")
    tab.fill("#search", "İSTANBUL")
    tab.click("#list li")
    tab.click("nav >> text=Bias")
    view, link = seen(tab), tab.url
    assert view != earlier != opening and 0 < len(view[2]) < 28 and view[4]
    tab.reload()
    assert seen(tab) == view
    tab.goto("about:blank")
    tab.go_back()
    assert seen(tab) == view
    tab.go_back()
    tab.go_back()
    assert seen(tab) == earlier
    tab.goto(link)
    assert seen(tab) == view
    tab.goto(awkward.page.as_uri() + "#word=gone&model=__proto__&colour=constructor&use=x&only+label=none")
    assert seen(tab) == opening


def test_clusters_have_the_commands_numbers_and_colours_of_their_own(awkward, visit):
    tab = visit(awkward.page, "#word=cold&method=raw vectors")
    tab.select_option("#model", index=1)
    assert fills(tab) == uses(awkward.store, "cold")["emotion"].map({"anger": ANGER, "joy": JOY}).tolist()
    tab.select_option("#colour", label="cluster")
    found = cluster(awkward.store, models=awkward.models[1], words="cold", jobs=1)
    rows, sentences = found.assignments, pd.Series(texts(awkward.store, "cold"))
    marks = tab.eval_on_selector_all("#list mark", "all => all.map(each => each.style.getPropertyValue('--colour'))")
    assert fills(tab) == marks == [GROUP_COLOURS[number] for number in rows["cluster"]]
    assert f"Match rate {found.words['match_rate'][0]:.2f}" in tab.text_content("#scores")

    tab.click("#counts button[aria-label$='cluster 0, joy']")
    assert listed(tab) == sentences[(rows["cluster"] == 0) & (rows["emotion"] == "joy")].tolist()
    tab.click("#clear")
    tab.select_option("[id='only cluster agrees']", "disagree")
    assert listed(tab) == sentences[rows["emotion"] != rows["cluster_emotion"]].tolist()


def test_without_labels_it_opens_on_the_groups_that_differ(forums, visit):
    tab, sick = visit(forums.page), forums.posts[forums.posts["text"].str.endswith("sick")]
    assert (tab.input_value("#word"), tab.input_value("#colour")) == ("sick", "column forum")
    assert tab.locator("#legend button").all_text_contents() == ["<b>skate</b>", "health"]
    across = tab.eval_on_selector_all("#points path", "all => all.map(each => each.getBoundingClientRect().x)")
    is_joy = (sick["labels"] == ("joy",)).to_numpy()
    assert pd.Series(across)[is_joy].min() > pd.Series(across)[~is_joy].max()
    tab.select_option("[id='only word']", "anger")
    tab.click("#legend button")
    assert listed(tab) == sick["text"][~is_joy & (sick["forum"] != "health")].tolist()


def test_tables_figures_and_sentences_are_saved_from_the_page(awkward, visit):
    tab = visit(awkward.page, "#word=cold")

    def saved(selector):
        with tab.expect_download() as download:
            tab.click(selector)
        return download.value.path()

    for name in ("tables/cluster-best.csv", "tables/cluster-best.tex", "figures/layers.pdf"):
        assert saved(f"a[download='{name.split('/')[1]}']").read_bytes() == (awkward.folder / name).read_bytes()
    plain, captioned = imread(awkward.folder / "figures/layers.png"), imread(saved("#figure-layers button"), "png")
    assert captioned[len(plain) :, :, :3].min() < 0.2
    assert imread(saved("#save-plot"), "png").shape[1] == 1200
    written = pd.read_csv(saved("#save-sentences"))["text"].tolist()
    assert written == ["'" * text.startswith("=") + text for text in texts(awkward.store, "cold")]


def test_the_page_fits_a_phone_and_paper_and_follows_dark_mode(awkward, visit):
    tab, background = visit(awkward.page), "getComputedStyle(document.body).backgroundColor"
    tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.emulate_media(color_scheme="dark")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    assert tab.evaluate(background) == "rgb(23, 22, 27)"
    tab.set_viewport_size({"width": 700, "height": 1000})  # A4, less its margins
    tab.emulate_media(media="print")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 700
    assert tab.evaluate(background) == "rgb(255, 255, 255)"


def test_a_large_unlabelled_store_is_capped_and_says_so(small_store, tmp_path, visit, undrawn, monkeypatch):
    monkeypatch.setattr(explorer, "MAX_BYTES", 600)
    for module in (explorer, plots):
        monkeypatch.setattr(module, "MAX_POINTS", 10)
    store = small_store(dict.fromkeys(["burn", "cold", "mad", "wild"], TWO), labelled=False)
    tab = visit(report(store, tmp_path / "out", words="wild", text=False, jobs=1))
    assert tab.locator("#word option").all_text_contents() == ["burn", "wild"]
    assert "holds 2 of 4 words" in tab.text_content("#limits") and "10 of its 28" in tab.text_content("#scores")
    assert listed(tab) == ["… wild …"] * 10 and len(set(fills(tab))) == 2
