import gzip
import io
import json
import re
import shutil

import pyarrow.csv
import pyarrow.parquet
import pytest

from querykin.api.mine import DEMO_CATALOG, DEMO_FOLDER, DEMO_LOG
from tests.docs.pages import ROOT, examples_of

PAGE = "https://shop.example/p1"
SEARCH = "https://shop.example/search?q=sofa"
GA4_VIEW = [
    {"key": key, "value": {"string_value": url}}
    for key, url in (("page_location", PAGE), ("page_referrer", SEARCH))
]
CONSOLE_ROW = {"keys": ["sofa", PAGE], "clicks": 3, "impressions": 9}
UBI_CLICK = {"action_name": "click", "query_id": "1", "event_attributes": {"object": {"object_id": "p1"}}}
# A few rows of each file that the pages suppose a reader to have.
FILES = {
    "access.log": f'192.0.2.1 - - [02/Mar/2026:10:00:00 +0000] "GET /p1 HTTP/1.1" 200 9 "{SEARCH}" "Firefox"',
    "ga4.json": json.dumps({"event_name": "page_view", "user_pseudo_id": "u1", "event_params": GA4_VIEW}),
    "ubi_queries.json": json.dumps({"query_id": "1", "user_query": "sofa", "client_id": "c"}),
    "ubi_events.json": json.dumps(UBI_CLICK),
    "replies/1.json": json.dumps({"rows": [CONSOLE_ROW]}),
    "signals.json": json.dumps([{"type": "click", "params": {"query": "sofa", "doc_id": "p1"}}]),
    "events.json": json.dumps(
        {"event": {"action": "search_click"}, "search": {"query": "sofa"}, "document": {"id": "p1"}}
    ),
    "aol/1.txt.gz": f"AnonID\tQuery\tQueryTime\tItemRank\tClickURL\n1\tsofa bed\t2006-03-04\t2\t{PAGE}\n",
    "log.tsv": f"sofa\t{PAGE}\t12\t1\t400\t950\t180\ncouch\t{PAGE}\t5\t1\t300\t950\t80\n",
    "orcas.tsv.gz": f"1\tsofa\tD1\t{PAGE}\n2\tcouch\tD1\t{PAGE}\n",
    "user_taggedartists.dat": "userID\tartistID\ttagID\n7\t52\t13\n",
    "tags.dat": "tagID\ttagValue\n13\trock\n",
    "tags.csv": "userId,movieId,tag,timestamp\n7,26,funny,1500000000\n7,26,dark,1500000000\n",
    "related.csv": "source,target\nsofa,couch\n",
    "our-synonyms.txt": "sofa, divan\n",
}
BIGQUERY = f"url,query,impressions,clicks,sum_position\n{PAGE},sofa,10,3,15\n"
MODELS = ("model", "MODEL", "shop", "last-month")
REAL_DATA = {"tags.md": "lastfm-hetrec"}
"""The pages whose output is from a data set that is not shipped, and its folder."""


@pytest.fixture(scope="session")
def _prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    log = gzip.decompress(DEMO_LOG.read_bytes()).decode()
    shop = dict.fromkeys(["catalog.csv", "products.csv"], DEMO_CATALOG.read_text())
    for name, text in (FILES | shop | {"clicks.csv": log}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    pyarrow.parquet.write_table(
        pyarrow.csv.read_csv(io.BytesIO(BIGQUERY.encode())), folder / "export-1.parquet"
    )
    shutil.copytree(DEMO_FOLDER, folder / DEMO_FOLDER.relative_to(ROOT))
    (folder / "tests" / "releases").mkdir(parents=True)
    return folder


@pytest.fixture
def readers_folder(page, _prepared, request, tmp_path, monkeypatch):
    """The current folder, with the files that the page supposes and the demo's model under its names."""
    shutil.copytree(_prepared, tmp_path, dirs_exist_ok=True)
    if page.name in REAL_DATA:
        for file in (request.getfixturevalue("shared") / "data" / REAL_DATA[page.name]).iterdir():
            shutil.copyfile(file, tmp_path / file.name)
    if page.name == "logs.md":  # It mines a dozen files only to show that they are read.
        (tmp_path / "querykin.toml").write_text('[mine]\nmethods = "cosine"\n')
    words = {word for example in examples_of(page) for word in re.findall(r"[\w-]+", example.text)}
    for name in words.intersection(MODELS):
        shutil.copytree(request.getfixturevalue("demo_folder"), tmp_path / name)
    monkeypatch.chdir(tmp_path)
    return tmp_path
