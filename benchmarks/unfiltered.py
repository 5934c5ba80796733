"""A generated log like Liu's before the filters, as Parquet in parts.

In the paper 3,375 million pairs had 269 million queries and 689 million URLs, and 17.6 million became edges.
Here the edges are those of the `liu` log at a matching scale. The other pairs have one click or none, a fifth
of them belong to queries that have edges, and no query's rows lie together.
"""

import duckdb

PAPER_PAIRS, PAPER_QUERIES, PAPER_URLS = 3_375_207_779, 268_621_550, 689_108_166
PART_ROWS = 5_000_000


def unfiltered_log(bench, pairs):
    folder = bench.folder / f"unfiltered-{pairs}"
    if folder.exists():
        return folder
    edges = bench.log("liu", round(pairs / PAPER_PAIRS, 5))
    draft = folder.with_suffix(".part")
    draft.mkdir(exist_ok=True)
    queries, urls = (pairs * count // PAPER_PAIRS for count in (PAPER_QUERIES, PAPER_URLS))
    with duckdb.connect() as sql:
        sql.execute("SET enable_progress_bar = false")
        sql.execute("CREATE TABLE edges AS FROM read_csv(?, delim = '\t')", [str(edges)])
        sql.execute("""CREATE TABLE heads AS SELECT row_number() OVER (ORDER BY Query) - 1 AS head, Query,
            max(QueryImpressionCount) AS shown FROM edges GROUP BY Query""")
        (heads,) = sql.execute("SELECT count(*) FROM heads").fetchone()
        parts = -(-pairs // PART_ROWS)
        for part in range(parts):
            sql.execute(f"""COPY (
                SELECT * FROM edges WHERE hash(Query, Url) % {parts} = {part}
                UNION ALL
                SELECT coalesce(Query, {_word("q // 7")} || ' ' || {_word("q // 3")} || ' ' || {_word("q")}),
                    'http://www.' || {_word("u // 8")} || '.example/' || {_word("u")},
                    (hash(row, 3) % 10 = 0)::BIGINT, (1 + hash(row, 4) % 50)::BIGINT,
                    coalesce(shown, 1 + q % 4)::BIGINT, (1 + u % 9)::BIGINT, 1
                FROM (
                    SELECT row, hash(row, 1) % {queries} AS q, hash(row, 2) % {urls} AS u,
                        hash(row, 5) % {5 * heads} AS head
                    FROM range({part * PART_ROWS}, {min((part + 1) * PART_ROWS, pairs)}) AS rows(row)
                ) LEFT JOIN heads USING (head)
            ) TO '{draft / f"part-{part:05}.parquet"}'""")
    return draft.rename(folder)


def _word(number):
    """Up to eight letters and digits, different for each number below 2³²."""
    return f"lower(hex(({number}) * 2654435761 % 4294967296))"
