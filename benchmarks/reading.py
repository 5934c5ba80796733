"""From text to an integer graph against a bare DuckDB script, and the reading speed of each container."""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench, Row, Timed, timed, timed_process

TARGET = 1.25
ACCESS_TARGET, ACCESS_LINES = 2, 10_000_000
USUAL_ROWS = 50_000
OURS = """
import json, sys, time
from querykin.api.graphs import build_graphs
from querykin.api.run import running
from querykin.core.progress import Progress
from querykin.core.settings import Settings

settings = Settings.from_options(preset=sys.argv[2] or None, methods=sys.argv[3:] or None)
started, used = time.perf_counter(), time.process_time()
with running(settings, Progress(quiet=True)) as run:
    graphs = build_graphs([sys.argv[1]], run)
seconds = {"seconds": time.perf_counter() - started, "cpu": time.process_time() - used}
size = graphs.logsonomy.posts.terms if settings.preset == "benz" else graphs.clicks.clicks.indices
print(json.dumps(seconds | {"size": len(size)}))
"""


def _job(*arguments: object, clock: str = "seconds") -> Timed:
    """Each side runs in a fresh process and times itself from after its imports."""
    run = timed_process(sys.executable, *arguments)
    report = json.loads(run.value)
    return Timed(report[clock], run.peak_gib, report["size"])


def graphs(bench: Bench) -> Iterator[Row]:
    for shape, preset, unit in (("liu", "liu", "edges"), ("aol", "benz", "triples")):
        _job("-c", OURS, bench.log(shape, 0.001), preset)  # compiles the sort
        log = bench.log(shape)
        peer = _job(Path(__file__).with_name("bare_duckdb.py"), shape, log)
        ours = _job("-c", OURS, log, preset)
        ratio, agree = ours.seconds / peer.seconds, ours.value == peer.value
        yield Row(
            f"Text to integer graph, `{shape}` log, `--preset {preset}`",
            ours,
            f"bare DuckDB script {peer.seconds:.1f} s, {peer.peak_gib:.1f} GiB",
            f"{ratio:.2f}× its time",
            f"at most {TARGET}×",
            ratio <= TARGET and agree,
            f"{ours.value:,} {unit}; the peer has {'the same' if agree else f'{peer.value:,}'}",
        )
    yield Row("Text to both graphs and visits, `aol` log, no preset", _job("-c", OURS, bench.log("aol"), ""))


def access_log(bench: Bench) -> Iterator[Row]:
    """Compares CPU seconds, from the text to the click graph."""
    lines = int(ACCESS_LINES * bench.scale)
    _job("-c", OURS, _access_log(bench.folder, 1000), "", "cosine")  # compiles the sort
    tenth, ours = (
        _job("-c", OURS, _access_log(bench.folder, size), "", "cosine", clock="cpu")
        for size in (lines // 10, lines)
    )
    script = Path(__file__).with_name("bare_duckdb.py")
    peer = _job(script, "access", _access_log(bench.folder, lines), clock="cpu")
    ratio, growth, agree = ours.seconds / peer.seconds, ours.seconds / tenth.seconds, ours.value == peer.value
    yield Row(
        f"An access log of {lines:,} lines to the click graph, in CPU seconds",
        ours,
        f"bare DuckDB script {peer.seconds:.1f} s, {peer.peak_gib:.1f} GiB; a tenth: {tenth.seconds:.1f} s",
        f"{ratio:.2f}× the script's time, {growth:.1f}× the tenth's",
        f"at most {ACCESS_TARGET}× and 12×",
        ratio <= ACCESS_TARGET and growth <= 12 and agree,
        f"{ours.value:,} edges; the peer has {'the same' if agree else f'{peer.value:,}'}",
    )


def _access_log(folder: Path, lines: int) -> Path:
    """A generated log in the combined format, written on first use.

    A visit has ten lines: the home page, a search and a result, each with two assets, and a redirect.
    One in four searches leads nowhere, and one in twenty visits is a crawler's.
    """
    import duckdb

    if (path := folder / f"access-{lines}.log").exists():
        return path
    visits, site = lines // 10, "https://shop.example"
    duckdb.execute(f"""SET enable_progress_bar = false; COPY (
        SELECT concat('10.', who >> 16, '.', (who >> 8) & 255, '.', who & 255, ' - - [',
            strftime(TIMESTAMP '2025-01-01' + to_seconds(visit + step), '%d/%b/%Y:%H:%M:%S'), ' +0000] "GET ',
            ['/', '/css/site.css', '/img/logo.png', search, '/js/site.js?v=3', '/img/' || product || '.jpg',
                page, '/img/' || product || '.jpg', '/img/cart.png', '/old/' || product][step + 1],
            ' HTTP/1.1" ', if(step = 9, 301, 200), ' 5120 "',
            CASE WHEN step = 0 THEN '-' WHEN step < 4 OR (step = 6 AND visit % 4 = 0) THEN '{site}/'
                WHEN step IN (7, 8) THEN '{site}' || page ELSE '{site}' || search END,
            '" "', if(visit % 20 = 7, 'Mozilla/5.0 (compatible; Googlebot/2.1)',
                'Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/'
                || 100 + who % 30 || '.0 Safari/537.36'), '"')
        FROM (
            SELECT range // 10 AS visit, range % 10 AS step, hash(visit, 1) % {visits // 3} AS who,
                ({visits} ** (hash(visit, 2) % 1000003 / 1000003))::BIGINT AS topic,
                topic // 3 + hash(visit, 3) % 4 AS product, '/p/' || product AS page,
                '/search?q=' || if(topic % 9 = 0, 'caf%C3%A9', 'sofa') || '+' || topic AS search
            FROM range({lines}))
        ) TO '{path}.part' (FORMAT csv, HEADER false, QUOTE '', DELIMITER '\t')""")
    return Path(f"{path}.part").rename(path)


def containers(bench: Bench) -> Iterator[Row]:
    import duckdb

    from querykin.core.progress import Progress
    from querykin.core.settings import Settings
    from querykin.logs.engine import open_engine
    from querykin.logs.reader import read_log

    def read(source: object) -> int:
        with open_engine() as engine:
            read_log(engine, [source], Settings(keep_bots=True), Progress(quiet=True))
            return engine.row("SELECT sum(clicks) FROM events")[0]

    log = duckdb.read_csv(str(bench.log("aol", 0.1)), sep="\t").limit(10 * USUAL_ROWS).to_arrow_table()
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        usual, tenfold = _written(log.slice(0, USUAL_ROWS), Path(small)), _written(log, Path(large))
        for kind in usual:
            read(usual[kind])  # imports its reader
            once, tenfold_run = (timed(lambda s=sources[kind]: read(s)) for sources in (usual, tenfold))
            whole = (once.value, tenfold_run.value) == (USUAL_ROWS, 10 * USUAL_ROWS)
            yield Row(
                f"Read and clean {10 * USUAL_ROWS:,} rows: {kind}",
                tenfold_run,
                result=f"{10 * USUAL_ROWS / tenfold_run.seconds:,.0f} rows a second; "
                f"{USUAL_ROWS:,} rows take {once.seconds:.2f} s",
                target="ten times the rows in at most 12× the time",
                met=whole and tenfold_run.seconds <= 12 * once.seconds,
                accuracy="every click read" if whole else "clicks were lost",
            )


def _written(log, folder: Path) -> dict[str, object]:
    """The same Arrow table in each container."""
    import duckdb
    import openpyxl
    import polars

    options = {
        "CSV": "FORMAT csv",
        "TSV": "FORMAT csv, DELIMITER '\t'",
        "CSV in gzip": "FORMAT csv, COMPRESSION gzip",
        "CSV in zstd": "FORMAT csv, COMPRESSION zstd",
        "JSON Lines": "FORMAT json",
        "JSON array": "FORMAT json, ARRAY true",
        "Parquet": "FORMAT parquet",
    }
    files = {kind: folder / kind for kind in [*options, "UTF-16 CSV with CRLF", "UBI", "xlsx"]}
    connection = duckdb.connect()
    connection.register("log", log)
    for kind, option in options.items():
        connection.execute(f"COPY log TO '{files[kind]}' ({option})")
    files["UTF-16 CSV with CRLF"].write_text(files["CSV"].read_text(), "utf-16", newline="\r\n")
    connection.execute(f"""COPY (
        WITH searches AS MATERIALIZED (SELECT row_number() OVER () AS query_id, * FROM log)
        SELECT query_id, Query AS user_query, AnonID AS client_id, QueryTime AS timestamp FROM searches
        UNION ALL BY NAME
        SELECT query_id, 'click' AS action_name, {{object: {{object_id: ClickURL}}}} AS event_attributes
        FROM searches) TO '{files["UBI"]}' (FORMAT json)""")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [log.column_names, *connection.execute("FROM log").fetchall()]:
        sheet.append(row)
    book.save(files["xlsx"])
    return files | {"Arrow": log, "pandas": log.to_pandas(), "polars": polars.from_arrow(log)}


SECTIONS = {"graphs": graphs, "access-log": access_log, "containers": containers}
