"""The peer for reading: a script that only groups and numbers a generated log's rows.

It cleans nothing, checks nothing and sorts nothing. Of an access log it keeps the searches and their clicks.
Run as `bare_duckdb.py liu|aol|access LOG`; prints seconds and sizes.
"""

import json
import sys
import time

import duckdb

LIU = """
CREATE TABLE pairs AS
    SELECT Query AS query, Url AS url, sum(ClickCount)::FLOAT AS clicks FROM log GROUP BY ALL;
CREATE TABLE queries AS SELECT query, row_number() OVER ()::INT AS id FROM (SELECT DISTINCT query FROM pairs);
CREATE TABLE urls AS SELECT url, row_number() OVER ()::INT AS id FROM (SELECT DISTINCT url FROM pairs);
SELECT q.id, u.id, clicks FROM pairs JOIN queries q USING (query) JOIN urls u USING (url)
"""
AOL = """
CREATE TABLE triples AS
    SELECT DISTINCT AnonID AS who, unnest(string_split(Query, ' ')) AS term, ClickURL AS url FROM log;
CREATE TABLE terms AS SELECT term, row_number() OVER ()::INT AS id
    FROM (SELECT term FROM triples GROUP BY term ORDER BY count(*) DESC, term LIMIT 10000);
CREATE TABLE users AS SELECT who, row_number() OVER ()::INT AS id FROM (SELECT DISTINCT who FROM triples);
CREATE TABLE urls AS SELECT url, row_number() OVER ()::INT AS id FROM (SELECT DISTINCT url FROM triples);
SELECT w.id, t.id, u.id
FROM triples JOIN terms t USING (term) JOIN users w USING (who) JOIN urls u USING (url)
"""
ACCESS = r"""
CREATE TABLE pairs AS
    SELECT query, url, count(DISTINCT (address, agent))::FLOAT AS clicks FROM (
        SELECT column0 AS address, column9 AS agent, contains(column5, 'q=') AS is_search,
            CASE WHEN NOT is_search THEN split_part(column5, ' ', 2) END AS url,
            regexp_extract(if(is_search, column5, column8), '[?&]q=([^& ]*)', 1) AS parameter,
            url_decode(replace(parameter, '+', ' ')) AS query
        FROM log WHERE column6 = 200 AND (contains(column5, 'q=') OR contains(column8, 'q='))
            AND NOT regexp_matches(column5, '\.(css|js|png|jpg)[ ?]') AND NOT contains(column9, 'bot'))
    GROUP BY ALL;
CREATE TABLE queries AS SELECT query, row_number() OVER ()::INT AS id FROM (SELECT DISTINCT query FROM pairs);
CREATE TABLE urls AS SELECT url, row_number() OVER ()::INT AS id FROM (SELECT DISTINCT url FROM pairs);
SELECT q.id, u.id, clicks FROM pairs JOIN queries q USING (query) JOIN urls u USING (url)
"""

if __name__ == "__main__":
    shape, path = sys.argv[1:]
    started, used = time.perf_counter(), time.process_time()
    connection = duckdb.connect(config={"preserve_insertion_order": False})
    connection.execute("SET enable_progress_bar = false")
    dialect = {"sep": " ", "header": False} if shape == "access" else {"sep": "\t", "quotechar": ""}
    connection.read_csv(path, **dialect).create_view("log")
    columns = connection.execute({"liu": LIU, "aol": AOL, "access": ACCESS}[shape]).fetchnumpy()
    seconds = {"seconds": time.perf_counter() - started, "cpu": time.process_time() - used}
    print(json.dumps(seconds | {"size": len(columns["id"])}))
