"""Explore, Overview and the API view, in headless Chromium."""

import json
import subprocess
from urllib.parse import quote

from playwright.sync_api import expect

import querykin
from tests.support import crowd, log_of
from tests.web.conftest import MARKUP

PHONE = {"viewport": {"width": 360, "height": 700}}


def test_search_open_the_evidence_and_share_the_link(visit, server):
    neighbor = server.get("/api/similar?q=tv stand").json()[1]["target"]
    page = visit(server, "")
    page.get_by_role("searchbox").fill("tv stand")
    page.keyboard.press("Enter")
    page.get_by_label(f"Evidence for {neighbor}", exact=True).click()
    for view in (page, visit(server, page.url[page.url.index("#") :])):
        expect(view.locator("#evidence h2")).to_contain_text(neighbor)
        expect(view.locator("#evidence")).to_contain_text("Nordvik Oak TV Stand")
        expect(view.locator(".picture")).to_contain_text("Nordvik Oak TV Stand")
        expect(view.locator(".methods")).to_contain_text("cosineHow far the two lead to the same results")


def test_a_misspelt_query_shows_its_corrections_and_any_text_can_be_compared(visit, server):
    page = visit(server, "#/explore?q=refrigerattor")
    expect(page.locator("#evidence")).to_contain_text('"refrigerattor" is corrected to "refrigerator"')
    for text, verdict in (("tv stand", "different things"), ("zzzz qqqq", "too little")):
        page.get_by_label("Compare with").fill(text)
        page.keyboard.press("Enter")
        expect(page.locator(".verdict")).to_contain_text(verdict)


def test_a_link_brings_its_answer_into_view(visit, server):
    page = visit(server, "#/explore?q=sofa", **PHONE)
    page.locator(".methods a").last.click()
    expect(page.locator(".verdict")).to_be_in_viewport()
    page.locator("main table a").last.evaluate(
        "link => (scrollTo(0, 9999), link.hash = '#/explore?q=fridge', link.click())"
    )
    expect(page.get_by_role("searchbox")).to_have_value("fridge")
    expect(page.get_by_role("searchbox")).to_be_in_viewport()


def test_a_network_error_leaves_the_search_box(visit, server):
    page = visit(server, "")
    page.context.set_offline(True)
    page.get_by_role("searchbox").fill("sofa")
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    page.get_by_role("searchbox").press("Enter")
    expect(page.locator("#evidence")).to_be_visible()


def test_each_level_suggests_what_it_can_look_up(visit, server):
    terms = visit(server, "#/explore?level=terms").locator(".chips a").all_inner_texts()
    assert "sofa" in terms
    assert all(server.get("/api/related", params={"term": term}).is_success for term in terms)


def test_a_read_only_server_of_tags(visit, start, tmp_path):
    tags = ["jazz", "swing", "bebop", "blues", "soul", "funk"]
    rows = [
        (f"u{n}", tag, f"r{at + step}") for at, tag in enumerate(tags) for step in (0, 1) for n in range(5)
    ]
    querykin.mine(log_of("user tag resource", rows), tmp_path / "m", top=2, quiet=True)
    client = start(tmp_path / "m", "--read-only")
    page = visit(client, "")
    expect(page.get_by_label("Level")).to_have_value("terms")
    page.get_by_role("link", name="bebop").click()
    expect(page.locator("#evidence")).to_contain_text("Items with both tags")
    assert not {"click", "search"} & {
        word[:n] for word in page.locator("main").inner_text().split() for n in (5, 6)
    }
    page.get_by_role("link", name="Show more").click()
    expect(page.locator("#further tbody tr").first).to_be_visible()
    expect(visit(client, "#/review").locator("main")).to_contain_text("This server is read-only")


def test_a_preset_s_model_says_what_it_lacks(visit, start, tmp_path):
    querykin.mine(
        log_of("user query resource", crowd("sofa", "r")), tmp_path / "m", preset="benz", quiet=True
    )
    client = start(tmp_path / "m", "--decisions", tmp_path / "decisions.jsonl")
    expect(visit(client, "#/review").locator("main")).to_contain_text("proposes no rules")
    overview = visit(client, "#/overview").locator("main")
    expect(overview).to_contain_text("no privacy floor")
    expect(overview).to_contain_text("No rule waits")
    expect(overview).not_to_contain_text("no click")


def test_the_overview_leads_from_a_failure_to_the_rule_that_mends_it(visit, team):
    page = visit(team, "#/overview")
    for text in ("find nothing without rules", "get no click", "Head and tail", "What is rising"):
        expect(page.locator("main")).to_contain_text(text)
    page.locator(".card", has_text="What to do next").get_by_role(
        "link", name="fridge → refrigerator"
    ).click()
    expect(page.locator(".headline")).to_contain_text("fridge")
    expect(page.locator("#fate")).to_contain_text("only if you accept it")


def go(page, view):
    """Shows another view in the same page, and waits until all of it is there."""
    page.evaluate(
        "view => (document.querySelector('main').replaceChildren(), location.hash = `#/${view}`)", view
    )
    expect(page.locator("main .card").first).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("Trying the rules")


def test_markup_in_a_query_is_shown_as_text(visit, server):
    rule = {"verdict": "add", "source": MARKUP, "target": "sofa"}
    server.post("/api/decisions", json={"decisions": [rule], "who": MARKUP}).raise_for_status()
    page = visit(server, "")
    for view in (
        f"explore?q={quote(MARKUP)}",
        f"explore?q=sofa&with={quote(MARKUP)}",
        "overview",
        "review?status=all",
    ):
        go(page, view)
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("main img").count() == 0


def test_a_phone_needs_no_sideways_scrolling(visit, server):
    page = visit(server, "", **PHONE)
    for view in ("explore?q=sofa", f"explore?q={'x' * 200}&with=sofa", "review", "overview", "api"):
        go(page, view)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, view


def test_a_long_query_does_not_squeeze_the_titles_on_a_phone(visit, server):
    page = visit(server, f"#/explore?q=sofa&with={quote(MARKUP)}", **PHONE)
    assert page.locator("#evidence td").first.bounding_box()["width"] > 140


def test_the_api_page_tries_a_call_and_gives_a_line_that_does_the_same(visit, server):
    page = visit(server, "docs")
    page.get_by_text("/api/batch", exact=True).click()
    call = page.locator("details[open]")
    call.get_by_label("JSON body").fill(json.dumps({"queries": ["sofa", "it's $HOME"]}))
    call.get_by_role("button", name="Try it").click()
    expect(call.locator(".answer")).to_contain_text("200 OK")
    line = call.locator(".curl").inner_text()
    copied = subprocess.run(["sh", "-c", f"{line} -s --noproxy '*'"], capture_output=True, check=True).stdout
    assert json.loads(copied) == json.loads(call.locator(".answer").inner_text().partition("\n")[2])
    page.context.set_offline(True)
    call.get_by_role("button", name="Try it").click()
    expect(call.locator(".answer")).to_have_text("The server cannot be reached.")
