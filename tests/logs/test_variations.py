"""A file as people really save it gives the events of the clean one, or a message that says why not."""

from datetime import datetime

import pytest

from querykin.core.settings import Settings
from querykin.logs.catalog import read_catalog
from querykin.logs.textfile import BROKEN, read_text
from tests.logs.support import EXPECTED, HEADER, ROWS, as_csv, read, refusal

CSV = as_csv()
BODY = as_csv(ROWS)

VARIANTS = {
    "bom": CSV.encode("utf-8-sig"),
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "mixed line ends": CSV.replace("\n", "\r\n", 3),
    "no last line end": CSV.rstrip(),
    "utf-16": CSV.encode("utf-16"),
    "utf-16 without a bom": CSV.encode("utf-16-le"),
    "windows-1252": CSV.encode("cp1252"),
    "header case and spacing": " USER , Search Term,S.K.U.,Click-Count\n" + BODY,
    "title": "Search report, March\n\n" + CSV,
    "padded title": 'Search report,,,\n"From 1 March, by query",,,\n,,,\n' + CSV,
    "excel's separator line": "sep=;\n" + as_csv(delimiter=";"),
    "blank rows": "\n" + CSV.replace("\n", "\n\n  \n,,,\n"),
    "separator after each row": CSV.replace("\n", ",\n"),
    "separator after the header": CSV.replace("\n", ",\n", 1),
    "padded cells": as_csv([[f" {cell} " for cell in row] for row in [HEADER, *ROWS]]),
    "index column": as_csv([["", *HEADER], *([n, *row] for n, row in enumerate(ROWS))]),
    "files joined by cat": as_csv([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "line break in a query": CSV.replace("sofa, bed", "sofa,\nbed"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variant(save, variant):
    found = read(save(VARIANTS[variant]))
    assert found.count() == EXPECTED
    assert "malformed" not in found.log.dropped


def test_the_encoding_is_found_from_text_far_into_the_file(save):
    text = "query,sku\n" + "sofa,1\n" * 100_000 + "café crème,2\n"
    assert read(save(text.encode("cp1252"))).count("query")["café crème",] == 1


PLAIN_ROWS = "query,sku\n" + "".join(f"q{n},p{n}\n" for n in range(200))


@pytest.mark.parametrize(
    "query",
    ["café", "niño", "größe", "90° elbow", "piñata", "£20", "città", "à la carte", "niño sofá cámara"],
)
def test_one_western_word_among_ids(save, query):
    assert query in read(save(f"{PLAIN_ROWS}{query},p\n".encode("cp1252"))).values("query")


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("kök sängar fåtölj hörlurar", "cp1252"),
        ("łóżko krzesło książka pościel", "cp1250"),
        ("диван кровать", "cp1251"),
        ("沙发 床垫 手机壳", "gb18030"),
        ("ソファ 冷蔵庫 洗濯機", "cp932"),
        ("łóżko krzesło książka pościel", "iso8859-2"),
        ("καναπές ψυγείο καρέκλα", "cp1253"),
        ("소파 침대 냉장고", "cp949"),
    ],
)
def test_older_encodings_are_detected(save, words, encoding):
    text = PLAIN_ROWS + "".join(f"{word},p\n" for word in words.split())
    assert set(words.split()) < set(read(save(text.encode(encoding))).values("query"))
    assert read_text(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("word", "encoding", "broken"),
    [
        ("café", "utf-8", b"caf\xc3"),
        ("диван кровать", "cp1251", b"\xe4\xe8\x98"),
        ("沙发床垫", "gbk", b"\xc9\xb3\xb7"),
    ],
)
def test_a_broken_character_costs_only_its_row(save, word, encoding, broken):
    rows = "".join(f"{word} {n},p\n" for n in range(1 if encoding == "utf-8" else 20))
    path = save(PLAIN_ROWS.encode() + broken + b",p\n" + rows.encode(encoding))
    found = read(path)
    assert f"{word} 0" in found.values("query")
    assert found.log.dropped == {"malformed": 1}
    assert "line 202: bytes that are no character" in found.notes
    assert read_text(path).count(BROKEN) == 1


def test_a_broken_byte_far_above_the_first_accent(save):
    found = read(save(b"query,sku\ncaf\xc3,p\n" + b"sofa,1\n" * 100_000 + "crème,2\n".encode()))
    assert set(found.values("query")) == {"sofa", "crème"}


def test_a_broken_character_in_json_lines(save):
    lines = '{"query": "café", "sku": "p"}\n'.encode() * 200 + b'{"query": "\xc3", "sku": "p"}\n'
    found = read(save(lines))
    assert (found.count("query"), found.log.dropped) == ({("café",): 200}, {"malformed": 1})


@pytest.mark.parametrize("null", ["NULL", "\\N", "NA", ""])
def test_a_database_s_null_is_an_empty_cell(save, null):
    rows = [f"{row},{null}" for row in (f"a,{null},{null},{null}", f"b,p,{null},1", "c,p,1,1")]
    path = save("\n".join(["query,sku,clicks,rank,time", *rows, "d,p,2,1,2025-01-02\n"]))
    found = read(path, max_position=3)
    assert found.count("query clicks") == {("a", 0): 1, ("c", 1): 1, ("d", 2): 1}
    assert (found.log.dropped, found.notes) == ({"no click count": 1}, "")
    assert read(path, since="2025-01-01").values("query") == ["d"]


def test_encoding_overrules(save):
    path = save("query,sku\nдиван,1\n".encode("cp866"))
    assert read(path, encoding="cp866").values("query") == ["диван"]
    assert "line 2: bytes that are no character" in refusal(path, encoding="utf-8")
    assert "no encoding 'klingon'" in refusal(path, encoding="klingon")


@pytest.mark.parametrize(
    "queries",
    [['"sofa', "bed", 'couch"'], ['"sofa bed"', "couch"], ['"red" sofa', '24" tv'], ['"sofa bed"', '""']],
)
def test_quotes_in_a_tsv_are_text(save, queries):
    path = save("query\tsku\n" + "".join(f"{query}\tp\n" for query in [*queries, "plain"]))
    assert read(path).values("query") == sorted([*queries, "plain"])


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("1,234", 1234),
        ("1,000", 1000),
        ("1,234.00", 1234),
        ("1 234", 1234),
        ("1\u202f234", 1234),
        ("1'234", 1234),
        ("1.234.000", 1234000),
        ("1.234,00", 1234),
        ("12.0", 12),
        ("12,0", 12),
        ("1.2e3", 1200),
        ("5000000000", 5 * 10**9),
        ("TRUE", 1),
    ],
)
def test_counts(save, text, count):
    assert read(save(f"query;sku;clicks\nsofa;p;{text}\n")).values("clicks") == [count]


@pytest.mark.parametrize("text", ["2.5", ".5", "-3", "-0.4", "15e-1", "0x1f", "many", "1,23", "inf", "1e30"])
def test_what_is_no_count(save, text):
    assert f"line 2: {text!r} in the column clicks" in refusal(save(f"query;sku;clicks\nsofa;p;{text}\n"))


def test_one_ambiguous_count_stops_the_run(save):
    message = refusal(save("query;sku;clicks\n" + "sofa;p;1\n" * 500 + "couch;p;1.200\n"))
    assert "line 502: '1.200'" in message and "thousands or a fraction" in message


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-25 14:30:00",
        "2024-03-25T14:30:00.000Z",
        "2024-03-25T16:30:00+02:00",
        "2024-03-25 09:30:00 -0500",
        "2024-03-25 14:30:00 UTC",
        "2024-03-25 02:30:00 PM",
        "2024/3/25 14:30",
        "25/03/2024 14:30",
        "3/25/24 2:30 PM",
        "25.03.2024 14:30:00",
        "25-Mar-2024 14:30:00",
        "March 25, 2024 2:30 PM",
        "Mar 25, 2024 @ 14:30:00.000",
        "Mon, 25 Mar 2024 14:30:00 GMT",
        "25/Mar/2024:15:30:00 +0100",
        "1711377000",
        "1711377000000",
        "1711377000000000",
        "20240325143000",
        "45376.6041666667",
    ],
)
def test_times(save, text):
    found = read(save(f"query;sku;time\nsofa;p;{text}\n"), since="2024-01-01")
    assert found.values("time") == [datetime(2024, 3, 25, 14, 30)]


def test_date_and_time_in_two_columns(save):
    found = read(save("query,sku,date,time\nsofa,p,2024-03-25,14:30:00\n"))
    assert found.values("time") == [datetime(2024, 3, 25, 14, 30)]


def test_day_or_month_first(save):
    doubtful = "query,sku,date\n" + "sofa,p,01/02/2024\n" * 3000
    assert "--date-format" in refusal(save(doubtful), since="2024-01-01")
    told = read(save(doubtful), since="2024-01-01", date_format="%m/%d/%Y")
    assert told.values("time")[0] == datetime(2024, 1, 2)
    for last, first in (("13/02/2024", datetime(2024, 2, 1)), ("02/13/2024", datetime(2024, 1, 2))):
        assert read(save(f"{doubtful}sofa,p,{last}\n"), since="2024-01-01").values("time")[0] == first


def test_a_bad_column_that_no_filter_needs_costs_no_rows(save):
    path = save("query,sku,time,position,impressions\nsofa,p,soon,top,lots\n")
    found = read(path)
    assert (found.values("query"), found.log.roles, found.log.dropped) == (["sofa"], set(), {})
    assert "line 2: the value in the column time" in found.notes
    assert "'soon'" in refusal(path, since="2024-01-01")
    assert "'top'" in refusal(path, max_position=3)


@pytest.mark.parametrize("order", [(0, 2, 1, 3), (3, 1, 2, 0), (1, 0, 2, 3)])
def test_files_joined_with_their_columns_in_another_order(save, order):
    other = as_csv([[row[n] for n in order] for row in (HEADER, ROWS[1])])
    assert "second header" in refusal(save(as_csv([HEADER, *ROWS * 30]) + other))


def test_a_json_number_with_a_point_is_the_whole_number(save):
    lines = '{"query": "a", "sku": 7, "user": "1.0"}\n{"query": "b", "sku": 7.0, "user": "1"}\n'
    assert read(save(lines, "log.jsonl")).count("user_id resource") == {("1", "7"): 2}


def test_ids_with_a_zero_fraction_are_the_whole_numbers(save):
    found = read(save("user,query,sku\n7,a,1001\n7.0,a,1001.0\n7.00,a,1001.00\nv1.0,a,2.10\n"))
    assert found.count("user_id resource") == {("7", "1001"): 3, ("v1.0", "2.10"): 1}


@pytest.mark.parametrize("name", ["click", "is_clicked", "Was Clicked", "click_flag"])
@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("TRUE", "FALSE"), ("yes", "no"), ("1.0", "0.0")])
def test_a_result_that_was_only_shown_is_no_click(save, name, yes, no):
    found = read(save(f"query,sku,{name}\nsofa,p1,{yes}\nsofa,p2,{no}\n"))
    assert found.count("resource clicks") == {("p1", 1): 1, ("p2", 0): 1}


JOINED = "user,query,sku\n" + "".join(f"u{n},sofa,p{n}\n" for n in range(200))


@pytest.mark.parametrize(
    "second",
    ["user,sku,query", "Query, SKU, User", "user_id,product_id,search_term", "shop,sku,query"],
)
def test_a_second_header_in_another_order_is_refused(save, second):
    assert "another order" in refusal(save(f"{JOINED}{second}\nu1,p1,couch\n"))


def test_a_second_header_at_the_end_of_a_row(save):
    assert "another order" in refusal(save(f"{JOINED.strip()}user,sku,query\nu1,p1,couch\n"))
    assert "couch" in read(save(f"{JOINED.strip()}user,query,sku\nu1,couch,p1\n")).values("query")


def test_a_second_header_spelt_otherwise_is_dropped(save):
    found = read(save(f"{JOINED}User ID,Search Term,SKU\nu1,search,page\n"))
    assert found.log.dropped == {"repeated header": 1}
    assert "search" in found.values("query")


@pytest.mark.parametrize(
    ("usual", "late"),
    [("2025-01-02", "31/01/2025"), ("2025-01-02", "Jan 31, 2025"), ("13/01/2025", "31/01/25")],
)
def test_a_spelling_of_dates_may_first_appear_far_down(save, usual, late):
    found = read(save("query,sku,date\n" + f"sofa,p1,{usual}\n" * 1500 + f'couch,p1,"{late}"\n'))
    assert [str(event["time"]) for event in found.events if event["query"] == "couch"] == [
        "2025-01-31 00:00:00"
    ]
    assert (found.log.rows, found.notes) == (1501, "")


def test_where_compares_dates_as_dates(save):
    path = save("query,sku,day\nold,p1,31/12/2024\nnew,p1,02/01/2025\n")
    assert read(path, where="day >= '2025-01-01'").values("query") == ["new"]
    assert read(path, where="day LIKE '31/%'").values("query") == ["old"]
    assert "--date-format" in refusal(save("query,sku,day\na,p1,02/01/2025\n"), where="day > '2025-01-15'")


def test_a_broken_row_of_a_catalogue_costs_only_itself(save):
    rows = "".join(f"p{n},Café chair {n}\n" for n in range(20))
    path, notes = save(f"sku,title\n{rows}".encode() + b"p20,Caf\xc3 table\n"), []
    catalog = read_catalog(path, Settings(), notes.append)
    assert (len(catalog.titles), catalog.titles[0]) == (20, "Café chair 0")
    assert "1 of 21 rows is malformed" in notes[0]


def test_the_catalogue_s_encoding_can_be_named(save):
    path = save("sku,title\np1,диван\n".encode("cp866"))
    assert read_catalog(path, Settings(catalog_encoding="cp866")).titles[0] == "диван"


def test_latin_1_bytes_that_windows_1252_lacks_cost_no_row(save):
    rows = [*((f"crème {n}", "p1") for n in range(20)), ("crème", "p\x902")]
    found = read(save(as_csv([("query", "sku"), *rows]).encode("latin-1")))
    assert found.count("query resource") == dict.fromkeys(rows, 1)
