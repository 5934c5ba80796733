from collections import Counter

import pyarrow as pa
import pytest

from querykin.core.errors import QuerykinError
from querykin.logs.side_tables import clean_resources, find_column, read_table
from querykin.text.normalize import fold
from tests.logs.support import HEADER, read
from tests.logs.test_formats import FILES
from tests.text.test_normalize import random_texts


def queries_of(texts):
    return Counter(read(pa.table({"query": texts, "sku": ["p"] * len(texts)})).values("query"))


@pytest.mark.parametrize("seed", range(3))
def test_a_log_is_folded_as_a_look_up_is(seed):
    texts = random_texts(seed)
    assert queries_of(texts) == Counter(filter(None, map(fold, texts)))


def test_each_character_is_folded_as_in_a_look_up():
    texts = [f"a{chr(code) * 2}" for code in range(0xD800)]
    assert queries_of(texts) == Counter(map(fold, texts))


URLS = [
    ("https://a.example/P?id=7&utm_source=x&gclid=1#reviews", "https://a.example/P?id=7", "a.example"),
    ("https://a.example/p?UTM_Medium=x&fbclid=1&id=7", "https://a.example/p?id=7", "a.example"),
    ("https://a.example?utm_source=x", "https://a.example", "a.example"),
    ("https://a.example/p?my_gclid=1&_game=2", "https://a.example/p?my_gclid=1&_game=2", "a.example"),
    ("https://a.example/p;jsessionid=AB?id=1", "https://a.example/p?id=1", "a.example"),
    ("https://a.example/#/p/7", "https://a.example/#/p/7", "a.example"),
    ("HTTP://me@WWW.A.example:80/p", "HTTP://me@WWW.A.example:80/p", "www.a.example"),
    ("www.a.example/p#top", "www.a.example/p", "www.a.example"),
    ("/p/7?utm_term=sofa", "/p/7", "/p/7"),
    (" C#-Book?1 ", "C#-Book?1", "C#-Book?1"),
    ("Report.pdf", "Report.pdf", "Report.pdf"),
    ("\\N", None, None),
]


@pytest.mark.parametrize("hosts", [False, True])
def test_resources_of_logs_and_catalogues_are_cleaned_alike(hosts):
    given, expected = [url[0] for url in URLS], [url[1 + hosts] for url in URLS]
    found = read(pa.table({"query": ["sofa"] * len(given), "url": given}), hosts=hosts)
    assert Counter(event["resource"] for event in found.events) == Counter(expected)
    assert clean_resources(pa.array(given), hosts).to_pylist() == expected


def test_the_session_stands_in_for_a_missing_user(save):
    found = read(save("user,session,query,sku\nu,s1,a,p\n,s2,b,p\nNULL,,c,p\n"))
    assert found.count("query user_id") == {("a", "u"): 1, ("b", "s2"): 1, ("c", ""): 1}
    assert "count by their clicks: 1" in found.notes


def test_an_empty_column_of_users_plays_no_role(save):
    assert read(save("user,query,sku\n,a,p\n-,b,p\n")).log.roles == set()


@pytest.mark.parametrize("kind", ["csv", "raw tsv", "json envelope", "parquet", "gzip"])
def test_side_tables_are_text(save, kind):
    table = read_table(save(FILES[kind]))
    assert table.select(HEADER).slice(0, 1).to_pylist() == [
        {"user": "01", "query": "sofa, bed", "sku": "007", "clicks": "1234"}
    ]


def test_side_tables_with_a_title_short_rows_or_no_header(save):
    table = read_table(save("Ratings,,\n\nquery,docid,rating\nsofa, p1 ,3\n,,\ncouch\n"))
    assert table.to_pydict() == {"query": ["sofa", "couch"], "docid": ["p1", None], "rating": ["3", None]}
    assert read_table(save("a|1|2\tb\nc|3|4\td\n"), header=False)["column1"].to_pylist() == ["b", "d"]
    assert read_table(save(FILES["xlsx"]), accepts=lambda names: "sku" in names).num_rows == 7
    with pytest.raises(QuerykinError, match="line 4: more fields"):
        read_table(save("a,b\n1,2\n1,2\n1,2,3\n"))


def test_side_tables_keep_their_order(save):
    numbers = [str(number) for number in range(2_000_000)]
    assert read_table(save("id\n" + "\n".join(numbers)))["id"].to_pylist() == numbers


def test_find_column():
    assert find_column(["Product ID", "sku"], ["code", "product_id", "sku"]) == "Product ID"
    assert find_column(["name", "#"], ["title", "?"]) is None


def test_ctrl_c_while_python_folds_is_no_fault_of_the_file(monkeypatch, save):
    def interrupted(_text):
        raise KeyboardInterrupt

    monkeypatch.setattr("querykin.logs.engine.fold", interrupted)
    with pytest.raises(KeyboardInterrupt):
        read(save("query,sku\nＴＶ,1\n"))
