"""A tiny index in each engine, with an analyser, a stemmer, synonyms and copied fields of its own."""

import itertools
import shutil
import time
from urllib.parse import urlencode

TITLES = ["red sofa", "oak divan", "running shoes", "television stand", "flat screen mount", "steel fridge"]
SYNONYMS = ["sofa, divan", "television, flat screen"]
_NAMES = (f"shop-{n}" for n in itertools.count())


class OpenSearchShop:
    def __init__(self, server, fields=None, analysis=None, synonyms=SYNONYMS):
        self.server, self.path = server, f"/{next(_NAMES)}"
        self.url = server.url + self.path
        own = {
            "filter": {"ours": {"type": "synonym_graph", "synonyms": synonyms}},
            "analyzer": {
                "indexing": {"tokenizer": "standard", "filter": ["lowercase", "porter_stem"]},
                "searching": {"tokenizer": "standard", "filter": ["lowercase", "ours", "porter_stem"]},
            },
        }
        title = {"type": "text", "analyzer": "indexing", "search_analyzer": "searching", "copy_to": "all"}
        usual = {"title": title | {"fields": {"raw": {"type": "keyword"}}}, "all": {"type": "text"}}
        settings = {"number_of_replicas": 0, "analysis": own if analysis is None else analysis}
        mappings = {"_meta": {"team": "search"}, "dynamic": "strict", "properties": fields or usual}
        server.call("PUT", self.path, {"settings": settings, "mappings": mappings})
        self.add(TITLES)

    def add(self, titles):
        for title in titles:
            self.server.call("POST", f"{self.path}/_doc", {"title": title})
        self.server.call("POST", f"{self.path}/_refresh")

    def settings(self):
        return self.server.call("GET", self.path)

    def search(self, text, field="title"):
        query = {"match": {field: {"query": text, "operator": "and"}}}
        hits = self.server.call("POST", f"{self.path}/_search", {"query": query, "size": 999})["hits"]["hits"]
        return {hit["_source"]["title"] for hit in hits}


class SolrShop:
    def __init__(self, server, synonyms=SYNONYMS):
        name = next(_NAMES)
        self.server, self.path = server, f"/solr/{name}"
        self.url, self.conf = server.url + self.path, server.folder / "home" / name / "conf"
        self.conf.mkdir(parents=True)
        (self.conf / "solrconfig.xml").write_text(_SOLR_CONFIG)
        (self.conf / "managed-schema.xml").write_text(_SOLR_SCHEMA)
        (self.conf / "synonyms.txt").write_text("\n".join(["# ours", *synonyms]))
        for path in (self.conf.parent, *self.conf.parent.rglob("*")):
            shutil.chown(path, server.folder.owner())
        server.call("GET", f"/solr/admin/cores?action=CREATE&name={name}")
        self.add(TITLES)

    def add(self, titles):
        self.server.call("POST", f"{self.path}/update?commit=true", [{"id": t, "title": t} for t in titles])

    def settings(self):
        schema = self.server.call("GET", f"{self.path}/schema")["schema"]
        resources = self.server.call("GET", f"{self.path}/schema/managed")["managedResources"]
        return schema, resources, (self.conf / "synonyms.txt").read_text()

    def search(self, text, field="title"):
        query = urlencode({"defType": "edismax", "qf": field, "q.op": "AND", "q": text, "rows": 999})
        return {
            doc["id"] for doc in self.server.call("GET", f"{self.path}/select?{query}")["response"]["docs"]
        }


class MeilisearchShop:
    def __init__(self, server):
        self.server, self.path = server, f"/indexes/{next(_NAMES)}"
        self.url = server.url + self.path
        synonyms = {"Sofa": ["divan"], "divan": ["sofa"], "television": ["flat screen"]}
        server.call(
            "PATCH", f"{self.path}/settings", {"synonyms": synonyms, "searchableAttributes": ["title"]}
        )
        self.add(TITLES)

    def add(self, titles):
        self.server.call(
            "POST", f"{self.path}/documents", [{"id": t.replace(" ", "-"), "title": t} for t in titles]
        )
        self.settle()

    def settle(self):
        while self.server.call("GET", "/tasks?statuses=enqueued,processing")["results"]:
            time.sleep(0.02)

    def settings(self):
        self.settle()
        return self.server.call("GET", f"{self.path}/settings")

    def search(self, text, field="title"):
        body = {"q": text, "matchingStrategy": "all"}
        return {hit["title"] for hit in self.server.call("POST", f"{self.path}/search", body)["hits"]}


SHOPS = {"opensearch": OpenSearchShop, "solr": SolrShop, "meilisearch": MeilisearchShop}

_SOLR_CONFIG = """<config><luceneMatchVersion>9.12</luceneMatchVersion>
<requestHandler name="/select" class="solr.SearchHandler"/></config>"""
_SOLR_SCHEMA = """<schema name="shop" version="1.7"><uniqueKey>id</uniqueKey>
<field name="id" type="string"/><field name="title" type="stemmed"/><field name="all" type="plain"/>
<copyField source="title" dest="all"/>
<fieldType name="string" class="solr.StrField"/>
<fieldType name="plain" class="solr.TextField">
  <analyzer><tokenizer class="solr.StandardTokenizerFactory"/>
    <filter class="solr.LowerCaseFilterFactory"/></analyzer>
</fieldType>
<fieldType name="stemmed" class="solr.TextField" positionIncrementGap="100">
  <analyzer type="index"><tokenizer name="standard"/>
    <filter name="lowercase"/><filter name="porterStem"/></analyzer>
  <analyzer type="query"><tokenizer name="standard"/>
    <filter name="synonymGraph" synonyms="synonyms.txt" ignoreCase="true"/>
    <filter name="lowercase"/><filter name="porterStem"/></analyzer>
</fieldType></schema>"""
