"""The page, in headless Chromium."""

import shutil
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

import querykin
from tests.support import crowd, log_of, missing
from tests.web.conftest import MARKUP

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        missing("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser, server):
    """Opens a view in a browser profile of its own. No script may fail, or fetch from anywhere else."""
    pages, faults = [], []

    def open_page(view, client=server, **options):
        page = browser.new_page(**options)
        page.on("pageerror", faults.append)
        page.on("request", lambda r: str(client.base_url) in r.url or faults.append(r.url))
        page.goto(f"{client.base_url}/{view}")
        expect(page.locator("main .card").first).to_be_visible()
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults


def press(page, keys):
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("#tally")).to_contain_text("All saved")


def download(page, name):
    with page.expect_download() as event:
        page.get_by_role("button", name=name, exact=True).click()
    return event.value.path().read_text(encoding="utf-8-sig")


def test_search_open_the_evidence_and_share_the_link(visit):
    page = visit("")
    page.get_by_role("searchbox").fill("tv stand")
    page.keyboard.press("Enter")
    page.get_by_label("Evidence for media console", exact=True).click()
    for view in (page, visit(page.url[page.url.index("#") :])):
        expect(view.locator("#evidence h2")).to_contain_text("media console")
        expect(view.locator("#evidence")).to_contain_text("Nordvik Oak TV Stand")
        expect(view.locator(".picture")).to_contain_text("Nordvik Oak TV Stand")
        expect(view.locator(".methods")).to_contain_text("cosine")


def test_accept_reject_undo_reload_and_export(visit, server):
    first, second, third = server.get("/api/rules?kind=synonym").json()["rules"][:3]
    page = visit("#/review?kind=synonym")
    press(page, "arau")
    expect(page.locator(".headline")).to_contain_text(third["source"])
    page.reload()
    expect(page.locator("#tally")).to_contain_text("1 accepted, 1 rejected")
    expect(page.locator(".headline")).to_contain_text(third["source"])
    exported = download(page, "elasticsearch")
    assert [rule["id"] in exported for rule in (first, second, third)] == [True, False, True]
    page.get_by_label("Accepted rules only").check()
    exported = download(page, "elasticsearch")
    assert [rule["id"] in exported for rule in (first, second, third)] == [True, False, False]


def test_change_direction_edit_and_accept_all(visit, server):
    listed = server.get("/api/rules?kind=spelling").json()["rules"]
    page = visit("#/review?kind=spelling")
    press(page, "dae")
    page.get_by_label("Finds", exact=True).fill("my own words")
    page.keyboard.press("Enter")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Accept all").click()
    press(page, "")
    made = {(d["source"], d["target"]): d["verdict"] for d in server.get("/api/decisions").json()}
    assert made == {
        (listed[0]["target"], listed[0]["source"]): "accept",
        (listed[1]["source"], listed[1]["target"]): "reject",
        (listed[1]["source"], "my own words"): "add",
        **{(rule["source"], rule["target"]): "accept" for rule in listed[2:]},
    }


def test_rejecting_drops_a_draft(visit, server):
    rule = server.get("/api/rules?kind=spelling").json()["rules"][0]
    page = visit("#/review?kind=spelling")
    proposed = page.locator(".headline").inner_text()
    press(page, "drk")
    expect(page.locator(".headline")).to_have_text(proposed)
    press(page, "a")
    (made,) = server.get("/api/decisions").json()
    assert (made["verdict"], made["source"], made["direction"]) == (
        "accept",
        rule["source"],
        rule["direction"],
    )


def test_keys_still_work_after_a_check_box(visit):
    page = visit("#/review")
    page.get_by_label("Accepted rules only").check()
    press(page, "a")
    expect(page.locator("#tally")).to_contain_text("1 accepted")


def test_each_level_suggests_what_it_can_look_up(visit, server):
    page = visit("#/explore?level=terms")
    for term in page.locator(".chips a").all_inner_texts():
        assert server.get("/api/related", params={"term": term}).is_success
    expect(page.locator(".chips")).to_contain_text("sofa")


def test_tagging_data_opens_on_its_tags(visit, start, tmp_path):
    querykin.mine(log_of("user tag resource", crowd("jazz", "r")), tmp_path / "m", quiet=True)
    page = visit("", start(tmp_path / "m", "--read-only"))
    expect(page.get_by_label("Level")).to_have_value("terms")


def test_a_preset_s_model_says_what_it_lacks(visit, start, tmp_path):
    querykin.mine(
        log_of("user query resource", crowd("sofa", "r")), tmp_path / "m", preset="benz", quiet=True
    )
    client = start(tmp_path / "m", "--decisions", tmp_path / "decisions.jsonl")
    expect(visit("#/review", client).locator("main")).to_contain_text("proposes no rules")
    overview = visit("#/overview", client).locator("main")
    expect(overview).to_contain_text("no privacy floor")
    expect(overview).not_to_contain_text("no click")


def test_two_reviewers_at_once_lose_no_decision(visit, server):
    first, second = visit("#/review"), visit("#/review")
    press(second, "j" * 10)
    for _ in range(10):
        first.keyboard.press("a")
        second.keyboard.press("r")
    press(first, "")
    press(second, "")
    statuses = [rule["status"] for rule in server.get("/api/rules?limit=21").json()["rules"]]
    assert statuses == ["accepted"] * 10 + ["rejected"] * 10 + ["undecided"]


def test_a_decision_that_cannot_be_saved_says_so_and_is_taken_back(visit, decisions):
    page = visit("#/review")
    decisions.write_text("<<<<<<< HEAD\n")
    press(page, "a")
    expect(page.locator("#toast")).to_contain_text("Not saved")
    expect(page.locator("#tally")).to_contain_text("0 accepted")


@pytest.mark.parametrize(
    "view",
    [f"explore?q={quote(MARKUP)}", f"explore?q=sofa&with={quote(MARKUP)}", "overview", "review?status=all"],
)
def test_markup_in_a_query_is_shown_as_text(visit, server, view):
    rule = {"verdict": "add", "source": MARKUP, "target": "sofa"}
    server.post("/api/decisions", json={"decisions": [rule]}).raise_for_status()
    page = visit(f"#/{view}")
    expect(page.locator("main")).to_contain_text(MARKUP)
    assert page.locator("main img").count() == 0


@pytest.mark.parametrize("view", ["explore?q=sofa", "review", "overview", "api"])
def test_a_phone_needs_no_sideways_scrolling(visit, view):
    page = visit(f"#/{view}", viewport={"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_api_page_tries_a_look_up(visit):
    page = visit("docs")
    page.get_by_text("/api/related").click()
    page.get_by_label("term", exact=True).fill("fridge")
    page.keyboard.press("Enter")
    expect(page.locator("details[open]")).to_contain_text("refrigerator")


def test_the_page_asks_for_the_token_or_takes_it_from_the_link(visit, start, shop):
    client = start(shop, "--token", "sesame", "--read-only")
    page = visit("#/explore?q=sofa", client)
    page.get_by_label("Token").fill("sesame")
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text("couch")
    linked = visit("#token=sesame", client)
    expect(linked.locator("nav a")).to_have_text(["Explore", "API"])
    assert "sesame" not in linked.url
