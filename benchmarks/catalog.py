"""What a catalogue of a million products costs, and what rules add to an engine that stems."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

import duckdb

from benchmarks.harness import Bench, Row, timed
from querykin.core.arrays import Texts
from querykin.core.settings import Settings
from querykin.logs.catalog import read_catalog
from querykin.logs.engine import literal
from querykin.model.catalog import CatalogTitles
from querykin.rules.simulator.bm25 import TitleIndex

_PRODUCTS = 1_000_000
_MOST_GROWTH = 12
_REPLAY_TOLERANCE = 0.01


def catalog(bench: Bench) -> Iterator[Row]:
    """A tenth of the products were clicked, and the log names them by their pages."""
    cpu_seconds = []
    for products in (int(_PRODUCTS * bench.scale) // 10, int(_PRODUCTS * bench.scale)):
        path = _feed(bench.folder, products)
        pages = Texts.of([f"https://shop.example/p/sku{n}.html" for n in range(0, products, 10)])
        started = time.process_time()
        run = timed(lambda: _indexed(path, pages))  # noqa: B023  (called at once)
        cpu_seconds.append(time.process_time() - started)
        result = f"{cpu_seconds[-1]:.1f} CPU seconds, {run.value:,} of {len(pages):,} pages matched"
        job = f"Read, match and index {products:,} products"
        if len(cpu_seconds) == 1:
            yield Row(job, run, result=result)
        else:
            growth = cpu_seconds[1] / cpu_seconds[0]
            target = f"at most {_MOST_GROWTH}× a tenth"
            yield Row(job, run, result=f"{result}, {growth:.1f}×", target=target, met=growth <= _MOST_GROWTH)


def _indexed(path: Path, pages: Texts) -> int:
    settings = Settings(analysis="english")
    read = read_catalog(path, settings)
    products = CatalogTitles.of(read, read.match(pages), settings)
    products.naming_texts()
    TitleIndex.of(products).holding(["word1 word2"])
    return int((products.rows >= 0).sum())


def _feed(folder: Path, products: int) -> Path:
    """Google Merchant's columns, with 6 words in a title and 20 in a description, drawn from 50,000."""

    def words(count: int, field: int) -> str:
        one = "'word' || floor(pow(50000, hash(n, {}, {}) / 2.0 ** 64))::INT"
        return f"concat_ws(' ', {', '.join(one.format(field, place) for place in range(count))})"

    if not (path := folder / f"catalog-{products}.tsv").exists():
        duckdb.sql(
            f"""COPY (SELECT 'SKU' || n AS id, {words(6, 0)} || if(n % 15 = 0, '&#xAE;', '') AS title,
                '<p>' || {words(20, 1)} || '</p>' AS description, 'brand' || hash(n) % 5000 AS brand,
                'Home > ' || {words(1, 2)} AS product_type,
                if(n % 7 = 0, 'out_of_stock', 'in_stock') AS availability,
                hash(n, 3) % 500 || '.99 USD' AS price,
                'https://img.example/' || hash(n, 4) || '.jpg' AS image_link
            FROM range({products}) AS numbers(n)) TO {literal(str(path))} (DELIMITER '\t')"""
        )
    return path


def stemmed(bench: Bench) -> Iterator[Row]:
    """As the section `rules`, but with OpenSearch's `english` analyser."""
    from tests.engines import servers
    from tests.engines.proof import Proof

    if not servers.installed("opensearch"):
        sys.exit("Skipped: run .ci/install-engines first.")
    with servers.opensearch() as server:
        proof = Proof(server, bench.shared, server.folder / "no-decisions.jsonl", analyzer="english")
        replay = proof.replay()
        for job, search, ours in (
            ("`english`, no rules", proof.without_rules, replay.without_rules),
            ("`english`, `--to opensearch`", proof.with_settings, replay.with_rules),
        ):
            real = (run := timed(search)).value
            yield Row(
                job,
                run,
                result=f"no result {real.no_result:.1%}, MRR {real.mean_reciprocal_rank:.3f}, "
                f"worse {real.worse:.2%}",
                target=f"`replay` within {_REPLAY_TOLERANCE}",
                met=abs(ours.mean_reciprocal_rank - real.mean_reciprocal_rank) <= _REPLAY_TOLERANCE,
                accuracy=f"replay: MRR {ours.mean_reciprocal_rank:.3f}",
            )


SECTIONS = {"catalog": catalog, "rules-stemmed": stemmed}
