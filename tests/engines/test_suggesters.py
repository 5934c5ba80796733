"""The recipes of docs/suggestions.md, on real engines."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.engines.conftest import GUIDE
from tests.support import missing


@pytest.fixture
def follow(demo_folder, tmp_path):
    """Run a section's commands. Returns their output, and the exported weights by text."""
    if not shutil.which("curl"):
        missing("needs curl")
    (tmp_path / "shop").symlink_to(demo_folder)
    page = GUIDE.with_name("suggestions.md").read_text(encoding="utf-8")

    def run(heading, **variables):
        commands = re.search(rf"## {heading}\n.*?```bash\n(.*?)```", page, re.DOTALL)[1]
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | {"PATH": path, "no_proxy": "127.0.0.1"} | variables
        bash = ["bash", "-euo", "pipefail", "-c", commands]
        output = subprocess.check_output(bash, cwd=tmp_path, env=environment, text=True)
        with (tmp_path / "completions.csv").open(encoding="utf-8", newline="") as file:
            return output, {row["text"]: int(row["weight"]) for row in csv.DictReader(file)}

    return run


def test_opensearch(opensearch, follow):
    output, weights = follow("OpenSearch", URL=opensearch.url)
    assert '{"errors":false}' in output and '"text":"leather' in output
    asked = {
        text: {"prefix": text, "completion": {"field": "query", "size": 200}} for text in list(weights)[::10]
    }
    for text, (found,) in opensearch.call("POST", "/completions/_search", {"suggest": asked})[
        "suggest"
    ].items():
        assert {each["text"]: each["_score"] for each in found["options"]}[text] == weights[text]


def test_solr(solr, follow):
    output, weights = follow("Solr", URL=solr.url, CONF=str(solr.folder / "home" / "products" / "conf"))
    built = json.loads(output[output.rindex('{\n  "responseHeader"') :])
    assert built["suggest"]["queries"]["lether"]["suggestions"][0]["term"].startswith("leather")
    for text in list(weights)[:20]:
        answer = solr.call("GET", f"/solr/products/complete?suggest.q={quote(text)}")
        first = answer["suggest"]["queries"][text]["suggestions"][0]
        assert (first["term"], first["weight"]) == (text, weights[text])
