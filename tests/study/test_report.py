from collections import Counter
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

import querykin
from tests.study.conftest import PLANTED, tagging_log
from tests.support import log_of

AWKWARD = ["<script>alert(1)</script>", "$5 & $\\oops", "_沙发\x07"]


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
    by_difficulty = evaluation.save_plots(tmp_path)[-1]
    drawn = Counter(text.strip() for text in ElementTree.parse(by_difficulty).getroot().itertext())
    assert [drawn[text.strip("\x07")] for text in AWKWARD] == [2, 2, 2]  # as a system and in the legend


def test_a_page_is_self_contained_and_repeatable(planted):
    other = querykin.mine(tagging_log([*PLANTED, AWKWARD]), methods="cooccurrence", quiet=True)
    study = planted.study(other, terms=AWKWARD, quiet=True)
    html = study.html()
    page = Parsed(html)
    assert (page.tags["svg"], page.tags["script"], page.tags["link"]) == (6, 0, 0)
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
