import csv
import gzip
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import querykin
from querykin.api.mine import DEMO_CATALOG, DEMO_LOG
from tests.engines import servers
from tests.rules.support import mine_awkward
from tests.support import missing, write_csv

GUIDE = Path(__file__).parents[2] / "docs" / "engines.md"


def started(package, start):
    if not servers.installed(package):
        missing(f"needs {package}: run .ci/install-engines")
    return start()


@pytest.fixture(scope="package")
def opensearch():
    with started("opensearch", servers.opensearch) as running:
        yield running


@pytest.fixture(scope="package")
def solr():
    with started("apache-solr", servers.solr) as running:
        yield running


@pytest.fixture(scope="package")
def meilisearch():
    with started("meilisearch", servers.meilisearch) as running:
        yield running


@pytest.fixture(params=["awkward", "bestbuy", "homedepot"])
def review(request, reviews):
    return reviews(request.param, lambda: request.getfixturevalue("shared") / "data")


@pytest.fixture(scope="session")
def reviews(tmp_path_factory):
    folder, made = tmp_path_factory.mktemp("engines"), {}

    def review_of(name, data=None):
        if name not in made:
            made[name] = mine_awkward(folder) if name == "awkward" else _mine_real(name, data(), folder)
        return made[name]

    return review_of


def _mine_real(name, data, folder):
    if name == "bestbuy":
        log, options = data / "bestbuy-xbox/clicks.csv", {"catalog": data / "bestbuy-xbox/catalog.csv"}
    else:
        log = data / "homedepot/train.csv.gz"
        with gzip.open(log, "rt", encoding="latin-1", newline="") as file:
            titles = {row["product_uid"]: row["product_title"] for row in csv.DictReader(file)}
        options = {
            "catalog": write_csv(folder / "titles.csv", "id title", titles.items()),
            "where": "relevance >= 2",
        }
    review = querykin.mine(log, quiet=True, **options).review(folder / f"{name}.jsonl")
    review.file.record([])
    return review


@pytest.fixture
def follow_guide(tmp_path):
    """Run the commands under some of the guide's headings, on the demo's log, and return their output."""
    if not shutil.which("curl"):
        missing("needs curl")
    (tmp_path / "clicks.csv").write_bytes(gzip.decompress(DEMO_LOG.read_bytes()))
    shutil.copy(DEMO_CATALOG, tmp_path / "catalog.csv")
    sections = dict(re.findall(r"^## (.+)\n((?:(?!^## ).*\n)*)", GUIDE.read_text(), re.MULTILINE))

    def follow(*headings, **variables):
        blocks = [
            block for h in headings for block in re.findall(r"```bash\n(.*?)```", sections[h], re.DOTALL)
        ]
        assert blocks
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        result = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", "\n".join(blocks)],
            cwd=tmp_path,
            env=os.environ | {"PATH": path, "no_proxy": "127.0.0.1"} | variables,
            capture_output=True,
            text=True,
            check=False,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return follow


def demo_titles():
    with DEMO_CATALOG.open(encoding="utf-8", newline="") as file:
        return [row["title"] for row in csv.DictReader(file)]


def arrows_of(review, to):
    """Each (typed, also found) of the rules that the export holds, in the words of the rule set."""
    left_out = {link for link, _ in review.export(to).left_out}
    links = [rule.link for rule in review.rules() if rule.ships() and rule.link.target]
    arrows = [arrow for link in links if link not in left_out for arrow in link.arrows]
    assert len(arrows) >= 15
    return arrows


def unfound(arrows, documents, found):
    """The arrows whose search misses its own document or the synonym's."""
    number = {text: n for n, text in enumerate(documents)}
    return [arrow for arrow in arrows if not {number[term] for term in arrow} <= set(found[arrow[0]])]


def terms_of(arrows):
    return sorted({term for arrow in arrows for term in arrow})
