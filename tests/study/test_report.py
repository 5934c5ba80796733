import re
import shutil
from collections import Counter
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from playwright.sync_api import sync_playwright

import querykin
from tests.study.conftest import PLANTED, tagging_log
from tests.support import log_of, missing

AWKWARD = ["<script>alert(1)</script>", "$5 & $\\oops", "_沙发 #ffffff\x07"]


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = Counter(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def evaluation(planted):
    rows = [(first, second, 1, name) for (first, second), name in zip(PLANTED, AWKWARD, strict=False)]
    lists = log_of("source target", PLANTED[:2])
    judgments = log_of("query candidate label difficulty", rows)
    return planted.evaluate(judgments, baselines=dict.fromkeys(AWKWARD, lists))


@pytest.mark.filterwarnings("error")
def test_users_text_stays_text_in_pages_and_plots(evaluation, tmp_path):
    page = Parsed(evaluation.html())
    assert not page.tags["script"]
    assert set(AWKWARD) <= set(page.texts)
    assert not [text for text in page.texts if "沙发" in text and "#ffffff" not in text]
    by_difficulty = evaluation.save_plots(tmp_path)[-1]
    drawn = Counter(text.strip() for text in ElementTree.parse(by_difficulty).getroot().itertext())
    assert [drawn[text.strip("\x07")] for text in AWKWARD] == [
        2,
        2,
        2,
    ]  # as a system and in the legend


def test_a_page_is_self_contained_and_repeatable(planted):
    other = querykin.mine(tagging_log([*PLANTED, AWKWARD]), methods="cooccurrence", quiet=True)
    study = planted.study(other, terms=AWKWARD, quiet=True)
    html = study.html()
    page = Parsed(html)
    assert (page.tags["svg"], page.tags["script"], page.tags["link"]) == (
        12,
        0,
        0,
    )  # each plot is there for wide screens and for phones
    ids = Counter(value for name, value in page.attributes if name == "id")
    links = {value for name, value in page.attributes if name.endswith(("href", "src"))}
    assert {link.removeprefix("#") for link in links} <= ids.keys()
    assert max(ids.values()) == 1
    assert study.html() == html


def test_plots_as_pdf(planted, tmp_path):
    study = planted.study(quiet=True)
    paths = study.save_plots(tmp_path / "new", "pdf")
    assert [path.read_bytes()[:4] for path in paths] == [b"%PDF"] * 5
    with pytest.raises(querykin.QuerykinError, match="svg or pdf"):
        study.save_plots(tmp_path, "gif")


CUT_OFF = """[...document.querySelectorAll("main *:not(svg *), svg text")].filter(element => {
    const box = element.getBoundingClientRect(), frame = element.ownerSVGElement?.getBoundingClientRect();
    const overflows = !frame && element.scrollWidth > element.clientWidth + 1;
    const outside = box.left < (frame?.left ?? 0) - 3 || box.right > (frame?.right ?? innerWidth) + 3;
    return box.width && (overflows || outside);
}).map(element => element.textContent.slice(0, 60))"""
SMALLEST_PLOT_TEXT = """Math.min(...[...document.querySelectorAll("svg text")]
    .filter(text => text.getBoundingClientRect().width)
    .map(text => parseFloat(getComputedStyle(text).fontSize) * text.ownerSVGElement.getScreenCTM().a))"""
COLOURS = """([selector, property]) =>
    [...document.querySelectorAll(selector)].map(element => getComputedStyle(element)[property])"""


@pytest.fixture(scope="module")
def pages(planted):
    """Both reports in Chromium, with names and terms that are too long for a phone."""
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        missing("needs Chromium on the PATH")
    study = planted.study(
        querykin.mine(tagging_log([*PLANTED, ("w" * 60, "car")]), methods="cooccurrence", quiet=True),
        terms=["w" * 60, "car"],
        quiet=True,
    )
    judgments = log_of("query candidate label", [(*pair, at % 2) for at, pair in enumerate(PLANTED)])
    evaluation = planted.evaluate(judgments, baselines={"production_" * 5: log_of("source target", PLANTED)})
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=["--disable-background-networking"]
        )
        pages = [browser.new_page(), browser.new_page()]
        for page, report in zip(pages, (study, evaluation), strict=True):
            page.set_content(report.html())
        yield pages


@pytest.mark.parametrize("width", [390, 780, 1200])
def test_nothing_is_cut_off_or_too_small_to_read(pages, width):
    for page in pages:
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(CUT_OFF) == []
        assert page.evaluate(SMALLEST_PLOT_TEXT) >= 10
        assert page.locator("figure svg:visible").count() == page.locator("figure").count() > 0


@pytest.mark.parametrize(
    ("media", "scheme", "dark"),
    [("screen", "light", False), ("screen", "dark", True), ("print", "dark", False)],
)
def test_text_and_plots_follow_the_theme(pages, media, scheme, dark):
    def are_dark(page, selector, name):
        colours = page.evaluate(COLOURS, [selector, name])
        return {sum(map(int, re.findall(r"\d+", colour)[:3])) < 384 for colour in colours}

    for page in pages:
        page.emulate_media(media=media, color_scheme=scheme)
        assert are_dark(page, "body", "backgroundColor") == {dark}
        assert are_dark(page, "svg > g > g:first-child > path", "fill") == {dark}
        assert are_dark(page, "p, td, small", "color") == are_dark(page, "svg text", "fill") == {not dark}
        page.emulate_media(media="screen", color_scheme="light")
