"""Best Buy's October clicks, replayed in a real OpenSearch with rules from the months before."""

import csv
import json
from collections import Counter, defaultdict
from dataclasses import dataclass

import querykin

SPLIT = "2011-10-01"
_SEARCHES_PER_REQUEST = 500
_FREQUENT = 3


@dataclass(frozen=True)
class Figures:
    no_result: float
    mean_reciprocal_rank: float
    worse: float


def make_index(server, name, titles, analysis=None, analyzer="standard", ids=None):
    """Without `ids`, documents are numbered. Searches use the analyser `querykin`, if there is one."""
    field = {"type": "text", "analyzer": analyzer} | ({"search_analyzer": "querykin"} if analysis else {})
    settings = {"number_of_replicas": 0} | (analysis or {})
    server.call("PUT", f"/{name}", {"settings": settings, "mappings": {"properties": {"title": field}}})
    named = zip(ids or range(len(titles)), titles, strict=True)
    lines = [line for n, title in named for line in ({"index": {"_id": n}}, {"title": title})]
    assert not server.call("POST", f"/{name}/_bulk?refresh=true", _ndjson(lines))["errors"]


def search(server, index, queries, size=500, **match):
    """For each query, the numbers of the documents that it finds, best first."""
    clauses = [{"match": {"title": {"query": query, "operator": "and"} | match}} for query in queries]
    found = ids_found(server, index, [{"query": clause} for clause in clauses], size)
    return {query: list(map(int, ids)) for query, ids in zip(queries, found, strict=True)}


def ids_found(server, index, bodies, size=500):
    """For each search's body, the ids of the documents that it finds, best first."""
    for start in range(0, len(bodies), _SEARCHES_PER_REQUEST):
        batch = bodies[start : start + _SEARCHES_PER_REQUEST]
        lines = [line for body in batch for line in ({}, body | {"size": size, "_source": False})]
        path = f"/{index}/_msearch?filter_path=responses.hits.hits._id,responses.status,responses.error"
        for response in server.call("POST", path, _ndjson(lines))["responses"]:
            assert response["status"] == 200, response
            yield [hit["_id"] for hit in response.get("hits", {}).get("hits", [])]


def with_files(synonyms, stop_words=None):
    """The analyser for the lines of `synonyms.txt`, behind a stop filter if given one's words."""
    filters = {"stops": {"type": "stop", "stopwords": stop_words}} if stop_words else {}
    filters["rules"] = {"type": "synonym_graph", "synonyms": synonyms, "lenient": False}
    analyser = {"tokenizer": "standard", "filter": ["lowercase", *filters]}
    return {"analysis": {"filter": filters, "analyzer": {"querykin": analyser}}}


class Proof:
    def __init__(self, server, shared, decisions, analyzer="standard"):
        self.analyzer, self.prefix = analyzer, f"{type(self).__name__.lower()}-{analyzer}-"
        self.server, folder = server, shared / "data" / "bestbuy-xbox"
        self.log, self.catalog = folder / "clicks.csv", folder / "catalog.csv"
        products = sorted(_rows(self.catalog), key=lambda row: row["name"])
        self.titles, self.skus = ([row[column] for row in products] for column in ("name", "sku"))
        number = {row["sku"]: n for n, row in enumerate(products)}
        self.clicks = defaultdict(Counter)
        for row in _rows(self.log):
            if row["sku"] in number:
                self.clicks[row["query_time"] >= SPLIT][row["query"].lower(), number[row["sku"]]] += 1
        options = {"until": SPLIT, "catalog": self.catalog, "analysis": analyzer}
        self.review = querykin.mine(self.log, quiet=True, **options).review(decisions)
        self.review.file.record([])
        make_index(server, self.prefix + "plain", self.titles, analyzer=analyzer)
        self.plain = self._search(self.prefix + "plain")

    def replay(self, **options):
        return self.review.replay(self.log, since=SPLIT, quiet=True, **options)

    def without_rules(self, **match):
        return self._figures(self._search(self.prefix + "plain", **match))

    def with_settings(self):
        make_index(
            self.server,
            self.prefix + "settings",
            self.titles,
            json.loads(self._export("opensearch")),
            self.analyzer,
        )
        return self._figures(self._search(self.prefix + "settings"))

    def with_stop_filter(self, **match):
        files = (self._export(to).splitlines() for to in ("solr", "stopwords"))
        make_index(
            self.server, index := "-".join([self.prefix + "files", *match]), self.titles, with_files(*files)
        )
        return self._figures(self._search(index, **match))

    def junk_control(self):
        """Every frequent query that failed before the split leads to the bestseller."""
        queries, products = Counter(), Counter()
        for (query, product), count in self.clicks[False].items():
            queries[query] += count
            products[product] += count
        frequent = [query for query, count in queries.items() if count >= _FREQUENT]
        failing = [
            query
            for query, found in search(self.server, self.prefix + "plain", frequent).items()
            if not found
        ]
        bestseller = [products.most_common(1)[0][0]]
        return self._figures(self.plain | dict.fromkeys(failing, bestseller))

    def _export(self, to):
        return self.review.export(to).content.decode()

    def _search(self, index, **match):
        return search(self.server, index, sorted({query for query, _ in self.clicks[True]}), **match)

    def _figures(self, found):
        totals = [0, 0, 0]
        for (query, product), count in self.clicks[True].items():
            now, before = (
                1 / (r.index(product) + 1) if product in r else 0 for r in (found[query], self.plain[query])
            )
            for n, value in enumerate((not found[query], now, now < before)):
                totals[n] += count * value
        return Figures(*(total / self.clicks[True].total() for total in totals))


def _rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _ndjson(lines):
    return "".join(json.dumps(line) + "\n" for line in lines).encode()
