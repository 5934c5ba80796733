"""Best Buy's October clicks in a real OpenSearch, with the rules and the recipes of docs/boosts.md."""

import ast
import json
import os
import re
from unittest.mock import patch

import querykin
from tests.docs.pages import ROOT, examples_of
from tests.engines.proof import Proof, ids_found, make_index
from tests.web.conftest import serving

_PATIENT_SECONDS = 60


def recipes():
    """The page's functions and constants. Its statements that read or write files are not run."""
    blocks = [
        example.text for example in examples_of(ROOT / "docs" / "boosts.md") if example.kind == "python"
    ]
    program, names = ast.parse("\n".join(blocks)), {}
    program.body = [node for node in program.body if not re.search(r"\.(csv|txt)'", ast.unparse(node))]
    exec(compile(program, "boosts.md", "exec"), names)
    return names


class BoostsProof(Proof):
    def __init__(self, server, shared, folder):
        super().__init__(server, shared, folder / "decisions.jsonl")
        self.folder, self.recipes = folder, recipes()
        self.model = querykin.Model(self.review.store, self.review.file.path)
        make_index(
            server, self.prefix + "ruled", self.titles, json.loads(self._export("opensearch")), ids=self.skus
        )

    def with_server(self):
        self.model.save(self.folder / "model")
        with (
            serving(self.folder / "model", "--read-only") as client,
            patch.dict(os.environ, no_proxy="127.0.0.1"),
        ):
            self.recipes.update(QUERYKIN=str(client.base_url).rstrip("/"), SECONDS=_PATIENT_SECONDS)
            return self._boosted(self.recipes["boosts_for"])

    def with_table(self):
        self.model.export("boosts", self.folder / "boosts.csv")
        table = self.recipes["read_boosts"](self.folder / "boosts.csv")
        return self._boosted(lambda text: table.get(" ".join(text.lower().split()), {}))

    def _boosted(self, boosts_for):
        queries, number = list(self.plain), {sku: n for n, sku in enumerate(self.skus)}
        bodies = [self.recipes["opensearch_body"](query, boosts_for(query)) for query in queries]
        found = zip(queries, ids_found(self.server, self.prefix + "ruled", bodies), strict=True)
        return self._figures({query: [number[sku] for sku in skus] for query, skus in found})
