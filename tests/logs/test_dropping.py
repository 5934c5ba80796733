"""Filters, bots, malformed rows and limits: each row that goes is counted, and says why."""

import pytest

from tests.logs.support import read, refusal
from tests.support import log_of

LOG = """query,sku,time,Shop Country,price,shown
sofa,007,2024-03-01 00:00:00,uk,2.5,10
couch,7,2024-03-31 23:59:59,us,10,9
Promo_2024,p3,2024-04-01 00:00:00,us,,1
"""


@pytest.mark.parametrize(
    ("options", "kept", "reason"),
    [
        ({"since": "2024-04-01"}, ["promo_2024"], "before --since"),
        ({"until": "2024-04-01"}, ["couch", "sofa"], "not before --until"),
        ({"until": "2024-04-01T01:00+02:00"}, ["sofa"], "not before --until"),
        ({"exclude": [r"^Promo_\d+$", "it's"]}, ["couch", "sofa"], "matches --exclude"),
        ({"where": "price >= 3"}, ["couch"], "does not meet --where"),
        ({"where": "price < shown"}, ["sofa"], "does not meet --where"),
        ({"where": "PRICE is null or sku = '007'"}, ["promo_2024", "sofa"], "does not meet --where"),
        ({"where": "shown like '1%' and \"shop country\" = 'us'"}, ["promo_2024"], "does not meet --where"),
        ({"where": "hour(time) = 23 -- late"}, ["couch"], "does not meet --where"),
    ],
)
def test_filters(save, options, kept, reason):
    found = read(save(LOG), **options)
    assert found.values("query") == kept
    assert (found.log.rows, found.log.dropped) == (3, {reason: 3 - len(kept)})


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"since": "2025-01-01"}, "Nothing is left to mine in"),
        ({"where": "price > 99"}, "does not meet --where (3)"),
        ({"exclude": "."}, "matches --exclude (3)"),
        ({"where": "colour = 'red'"}, "on its columns: query, sku"),
        ({"where": "1; DROP TABLE x"}, "does not work on"),
        ({"where": "query IN (FROM 'queries.csv')"}, "may not hold a subquery"),
        ({"where": "price > 1 shown"}, "AND or OR is missing before shown"),
        ({"where": "user <> 'staff'"}, "there is no column user"),
        ({"exclude": "("}, "not a regular expression"),
        ({"since": "yesterday"}, "must look like 2025-01-31"),
        ({"since": "2024-02-01", "until": "2024-01-01"}, "is not before --until"),
        ({"since": "2024-01-01", "columns": {"time": ""}}, "--column time=NAME"),
        ({"date_format": "%Q"}, "--date-format %Q"),
    ],
)
def test_filters_that_cannot_work(save, options, words):
    assert words in refusal(save(LOG), **options)


def test_a_log_without_clicks_says_so(save):
    assert "no click on a result in the column sku (2)" in refusal(save("query,sku\nsofa,\ncouch,\n"))


SHOPPERS = [(f"u{n}", "sofa", "p1", "2024-03-01") for n in range(100)]


def activity(user, pairs, days):
    return [(user, f"query {n}", "p1", f"2024-03-{1 + n % days:02}") for n in range(pairs)]


@pytest.mark.parametrize(
    ("rows", "is_bot"),
    [
        (activity("x", 201, days=1), True),
        (activity("x", 200, days=1), False),
        (activity("x", 501, days=30), True),
        (activity("x", 500, days=30), False),
        (activity("x", 1, days=1) * 10_000, False),
        (activity("", 2000, days=1), False),
        ([row for n in range(20) for row in activity(f"busy{n}", 600, days=1)], False),
    ],
)
def test_bots_by_activity(rows, is_bot):
    log = log_of("user query sku date", SHOPPERS + rows)
    expected = {"bot by its activity (see --keep-bots)": len(rows)} if is_bot else {}
    assert read(log).log.dropped == expected
    assert read(log, keep_bots=True).log.dropped == read(log, preset="liu").log.dropped == {}


def test_bots_by_user_agent():
    agents = ["Mozilla/5.0 (compatible; Googlebot/2.1)", "python-requests/2.31", "Android; CUBOT X30", None]
    log = log_of("query sku user_agent", [(f"q{n}", "p", agent) for n, agent in enumerate(agents)])
    assert read(log).values("query") == ["q2", "q3"]
    assert len(read(log, keep_bots=True).events) == 4


GOOD = "u,sofa,p,1\n" * 200


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("secret,sofa", "fewer fields than the header"),
        ("secret,sofa,bed,p,1", "more fields than the header"),
        ('secret,"red" sofa,p,1', "a quote that does not close its field"),
        ("u,sofa,p,secret", "the value in the column clicks is not a whole number"),
        (f"secret,{'x' * 1001},p,1", "the query is over the limit of 1,000 characters"),
    ],
)
def test_malformed_rows_are_shown_with_file_and_line(save, row, cause):
    top = f'Title\nuser,query,sku,clicks\nu,"two\nlines",p,1\n\n{GOOD}\n'
    found = read(save(f"{top}{row}\n{GOOD}"))
    assert (found.log.rows, found.log.dropped) == (402, {"malformed": 1})
    assert f"log.csv, line 207: {cause}" in found.notes
    assert "secret" not in found.notes
    assert "5 of 206 rows are malformed, which is over" in refusal(save(top + f"{row}\n" * 5))


def test_an_open_quote_is_charged_with_every_row_it_takes(save):
    message = refusal(save(f'user,query,sku,clicks\n{GOOD}u,"sofa,p,1\n{GOOD}'))
    assert "201 of 401 rows are malformed" in message and "line 202" in message


@pytest.mark.parametrize("between", [0, 3, 150])
def test_an_inch_mark_does_not_close_a_stray_quote(save, between):
    caught = 'u,"sofa,p,1\n' + "secret,bed,p,1\n" * between + 'u,tv 27",p,1\n'
    found = read(save(f"user,query,sku,clicks\n{GOOD * 100}{caught}"))
    assert (found.log.rows, found.log.dropped) == (20_002 + between, {"malformed": 2 + between})
    assert "line 20002: a stray quote" in found.notes


def test_a_result_without_an_action_is_no_click(save):
    found = read(save("query,sku,action\nsofa,p,click\ncouch,p,\nbed,,\n"))
    assert found.count("query clicks") == {("sofa", 1): 1, ("bed", 0): 1}
    assert found.log.dropped == {"action is not among --actions": 1}
    assert read(save("query,sku,action\ncouch,p,\n")).values("clicks") == [1]


def test_lists_of_results_are_refused(save):
    for log in save('{"query": "a", "sku": ["p1", "p2"]}\n'), log_of("query sku", [("a", ["p1", "p2"])]):
        assert "the column sku holds lists" in refusal(log)


def test_an_open_quote_in_a_large_file_loses_nothing_silently(save):
    assert "line 202" in refusal(save(f'user,query,sku,clicks\n{GOOD}u,"sofa,p,1\n{GOOD * 20_000}'))


def test_malformed_json_lines(save):
    good = '{"query": "sofa", "sku": "p"}\n' * 150
    found = read(save(f'{good}\n{{"query": "cut\n{good}[1]\n'))
    assert (found.log.rows, found.log.dropped) == (302, {"malformed": 2})
    assert "line 152: not a JSON object" in found.notes and "line 303" in found.notes


def test_an_empty_json_object_is_counted_once(save):
    found = read(save('{}\n{"query": "sofa", "sku": "p"}\n'))
    assert (found.log.rows, found.log.dropped) == (2, {"no query": 1})


def test_limits(save):
    assert "line 3 is longer than the limit of 1 MiB" in refusal(save(f"query,sku\na,p\n{'x' * 2**21},p\n"))
    for depth in (70, 50_000):
        nested = '{"query": "a", "sku": "p", "more": ' + '[{"a":' * depth + "1" + "}]" * depth + "}"
        assert "limit of 64 levels" in refusal(save(nested))
