"""The Review view, in headless Chromium."""

import shutil

from playwright.sync_api import expect

from tests.web.conftest import numbered_rules, serving, with_rules

NUMBERED = "#/review?kind=spelling"


def press(page, keys, then="All saved"):
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("#tally")).to_contain_text(then)


def at(page, text):
    expect(page.locator(".headline")).to_contain_text(text)


def made(client):
    return {(d["source"], d["target"]): d["verdict"] for d in client.get("/api/decisions").json()}


def numbered(verdict, numbers):
    return {(f"typo{n:03}", f"word{n:03}"): verdict for n in numbers}


def decide(client, decisions, who="Bo"):
    entries = [
        {"verdict": verdict, "source": source, "target": target, "direction": "one-way"}
        for (source, target), verdict in decisions.items()
    ]
    client.post("/api/decisions", json={"decisions": entries, "who": who}).raise_for_status()


def download(page, name):
    page.get_by_label("Format").select_option(name)
    with page.expect_download() as event:
        page.get_by_role("button", name="Download").click()
    return event.value.path().read_text(encoding="utf-8-sig")


def test_a_name_is_asked_for_once_and_signs_each_decision(visit, team, decisions):
    page = visit(team, NUMBERED, name=None)
    page.get_by_label("Your name").fill("Chidi")
    page.keyboard.press("Enter")
    at(page, "typo000")
    press(page, "arau")
    page.reload()
    at(page, "typo002")
    expect(page.locator("main")).to_contain_text(str(decisions))
    assert made(team) == numbered("accept", [0]) | numbered("reject", [1])
    assert {d["who"] for d in team.get("/api/decisions").json()} == {"Chidi"}
    assert [f"typo00{n}" in download(page, "solr") for n in range(3)] == [True, False, True]
    page.get_by_label("Accepted rules only").check()
    assert [f"typo00{n}" in download(page, "solr") for n in range(3)] == [True, False, False]


def test_a_second_browser_cannot_replace_rejections_that_it_has_not_seen(visit, team):
    first, second = visit(team, NUMBERED), visit(team, NUMBERED, name="Bo")
    second.route(
        "**/api/queue?*", lambda route: route.fulfill(status=204)
    )  # so that it does not learn of them
    press(first, "r" * 20)
    press(second, "a" * 20, then="20 steps not saved")
    expect(second.locator("#alerts")).to_contain_text("typo019 → word019 was rejected by Ana")
    assert made(team) == numbered("reject", range(20))
    second.unroute("**/api/queue?*")
    second.get_by_role("button", name="Use mine").first.click()
    expect(first.locator("#tally")).to_contain_text("1 accepted, 19 rejected")
    first.keyboard.press("k")
    history = first.locator(".history li")
    expect(history).to_contain_text(["accepted by Bo on", "rejected by Ana on"])


def test_the_queue_follows_a_colleague_but_keeps_the_rule_in_sight(visit, team):
    page = visit(team, NUMBERED)
    decide(team, numbered("reject", range(50)))
    expect(page.locator("#rule")).to_contain_text(
        "While you were looking, typo000 → word000 was rejected by Bo"
    )
    press(page, "a", then="1 step not saved")
    at(page, "typo050")
    assert made(team) == numbered("reject", range(50))


def test_steps_taken_without_a_network_are_not_called_saved_and_are_sent_later(visit, team):
    page = visit(team, NUMBERED)
    page.context.set_offline(True)
    press(page, "rrrrr", then="5 steps not saved")
    expect(page.locator("#tally")).to_contain_text("0 rejected")
    page.get_by_role("button", name="Download").click()
    expect(page.locator("main")).to_contain_text("the file would lack them")
    assert made(team) == {}
    press(page, "u", then="not saved")
    page.context.set_offline(False)
    press(page, "")
    assert made(team) == numbered("reject", range(4))


def test_a_lost_answer_does_not_record_a_step_twice(visit, team):
    page = visit(team, NUMBERED)
    page.route("**/api/decisions", lambda route: (route.fetch(), route.abort()), times=1)
    press(page, "r", then="1 step not saved")
    press(page, "")
    assert len(team.get("/api/rules?status=rejected").json()["rules"][0]["history"]) == 1


def test_a_step_that_the_file_cannot_take_says_why_and_can_be_tried_again(visit, team, decisions):
    page = visit(team, NUMBERED)
    decisions.write_text("<<<<<<< HEAD\n")
    press(page, "a", then="1 step not saved")
    expect(page.locator("#alerts")).to_contain_text("merge conflict")
    decisions.unlink()
    page.get_by_role("button", name="Try again").click()
    press(page, "")
    assert made(team) == numbered("accept", [0])


def test_undo_outlasts_a_restart_and_the_queue_follows_a_new_model(visit, built, tmp_path):
    model, flags = shutil.copytree(built, tmp_path / "m"), ["--decisions", tmp_path / "d.jsonl"]
    with serving(model, *flags) as client:
        page = visit(client, NUMBERED)
        press(page, "ar")
    press(page, "u", then="1 step not saved")
    with serving(model, *flags, "--port", str(client.base_url.port)) as client:
        press(page, "")
        assert made(client) == numbered("accept", [0])
        with_rules(built, numbered_rules(4), model)
        expect(page.locator("#tally")).to_contain_text("1 accepted, 0 rejected, 3 to review")


def test_accept_all_takes_the_whole_list_and_is_undone_after_a_filter_and_a_reload(visit, team):
    page = visit(team, NUMBERED)
    page.get_by_role("button", name="Accept all 250").click()
    expect(page.locator("#tally")).to_contain_text("250 accepted")
    page.get_by_label("Kind").select_option("synonym")
    page.reload()
    at(page, "couch")
    press(page, "u", then="0 accepted, 0 rejected, 256 to review")
    assert made(team) == {}


def test_any_rule_can_go_back_to_undecided(visit, team):
    decide(team, numbered("reject", [7]))
    page = visit(team, "#/review?status=rejected")
    press(page, "c")
    expect(page.locator(".history li")).to_contain_text(["set back to undecided by Ana", "rejected by Bo"])
    assert made(team) == {}


def test_a_rejection_names_the_rules_that_it_takes_with_it_and_the_queue_ends(visit, team):
    page = visit(team, "#/review?kind=synonym")
    expect(page.locator("#rejects-too")).to_contain_text("red couch ⇄ red sofa")
    press(page, "r")
    expect(page.locator(".history")).to_contain_text("which holds for this rule too")
    page = visit(team, "#/review?kind=spacing")
    press(page, "arr")
    expect(page.locator("#rule")).to_contain_text("Nothing is left to review here")
    assert made(team) == {("couch", "sofa"): "reject", ("book case", "bookcase"): "accept"}


def test_a_new_direction_is_saved_and_shows_its_own_evidence(visit, team):
    page = visit(team, "#/review?kind=synonym")
    press(page, "d")
    at(page, "sofa → couch")
    expect(page.locator("#rule tbody tr").first).to_contain_text("sofa")
    assert made(team) == {("sofa", "couch"): "accept"}
    press(page, "dda")
    assert [(d["source"], d["direction"]) for d in team.get("/api/decisions").json()] == [
        ("couch", "one-way")
    ]


def test_an_edit_keeps_its_text_splits_at_commas_and_asks_before_overturning(visit, team):
    decide(team, {("couch", "divan"): "reject"})
    page = visit(team, "#/review?kind=synonym")
    page.keyboard.press("e")
    finds, dialog = page.get_by_label("Finds", exact=True), page.locator("dialog")
    for text, message in (("x" * 201, "at most 200 characters"), ("divan", "was rejected by Bo")):
        finds.fill(text)
        page.keyboard.press("Enter")
        expect(dialog).to_contain_text(message)
        expect(finds).to_have_value(text)
    assert made(team) == {("couch", "divan"): "reject"}
    finds.fill("settee, love seat")
    page.keyboard.press("Enter")
    at(page, "[couch] → [settee, love seat]")
    expect(page.locator("#rule")).not_to_contain_text("Mined.")
    assert "couch => couch, settee, love seat" in download(page, "solr")


def test_typing_in_a_filter_and_a_double_click_decide_nothing_unseen(visit, team):
    page = visit(team, "#/review")
    page.get_by_label("Kind").focus()
    page.keyboard.type("spa", delay=150)
    at(page, "book case")
    page.get_by_label("Kind").select_option("spelling")
    at(page, "typo000")
    page.get_by_role("button", name="Reject").dblclick()
    page.get_by_label("Accepted rules only").check()
    press(page, "a")
    assert made(team) == numbered("reject", [0]) | numbered("accept", [1])


def test_the_page_says_which_rules_a_download_leaves_out(visit, team):
    decide(team, {("cheap", ""): "accept"})
    page = visit(team, "#/review?kind=abbreviation")
    expect(page.locator("#fate")).to_contain_text("synonyms.txt leaves it out")
    assert "cheap" not in download(page, "solr")
    expect(page.locator("#left-out tr", has_text="cheap")).to_contain_text("stopwords file")
    assert "cheap" in download(page, "stopwords")


def test_adding_a_synonym_and_blocking_a_word(visit, team):
    page = visit(team, NUMBERED)
    page.get_by_role("button", name="Add a synonym").click()
    page.get_by_label("Typed").fill("nuts\\, bolts")
    page.get_by_label("Finds", exact=True).fill("hardware")
    page.keyboard.press("Enter")
    at(page, "hardware ⇄ nuts, bolts")
    page.get_by_label("Word to block").fill("typo001")
    page.keyboard.press("Enter")
    expect(page.locator("#blocked table")).to_contain_text("typo001Ana")
    expect(page.locator(".queue")).not_to_contain_text("typo001")
    page.get_by_label("Unblock typo001").click()
    expect(page.locator(".queue")).to_contain_text("typo001")
    assert made(team) == {("hardware", "nuts, bolts"): "add"}
