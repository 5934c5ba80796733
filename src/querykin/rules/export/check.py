"""Asking the user's own OpenSearch or Elasticsearch index what its analyser makes of each term."""

import http.client
import json
import os
from base64 import b64encode
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from querykin.core.errors import QuerykinError
from querykin.rules.export.screening import Reading
from querykin.text.standard_analyzer import loses_meaning

_TERMS_PER_REQUEST = 40  # an index analyses at most 10,000 tokens at once
_TIMEOUT_SECONDS = 30
_DEFAULT_ANALYSERS = ("default_search", "default")
_ORDINARY_TERM = "leather sofa"
_TEXT_FIELDS = ("text", "match_only_text")

Json = dict[str, Any]


class IndexAnalyser:
    """Reads the index's settings and calls `_analyze`. It uses no proxy and follows no redirect."""

    def __init__(self, url: str, index: str | None = None, analyzer: str | None = None) -> None:
        try:
            parts = urlsplit(url)
            self.host, self.port = parts.hostname or "", parts.port
        except ValueError:
            self.host = ""
        if not self.host or parts.scheme not in ("http", "https"):
            raise QuerykinError("--check takes an index's URL, such as http://localhost:9200/products.")
        self.secure = parts.scheme == "https"
        self.path = quote(parts.path.rstrip("/"), "/%") + (f"/{quote(index, safe='')}" if index else "")
        self.name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{self.path}"
        if not self.path:
            raise QuerykinError(f"--check needs an index: {self.name}/INDEX, or add --index INDEX.")
        self.headers = {"Content-Type": "application/json"}
        if parts.username:
            secret = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            self.headers["Authorization"] = f"Basic {b64encode(secret.encode()).decode()}"
        elif authorization := os.environ.get("QUERYKIN_AUTHORIZATION", "").strip():
            self.headers["Authorization"] = authorization
        self.analyzer = analyzer

    def __call__(self, terms: list[str]) -> list[Reading]:
        """Return what the index's analyser makes of each term."""
        try:
            chain = self._chain()
            if fault := self._read(chain, [_ORDINARY_TERM])[0].fault:
                raise QuerykinError(
                    f"No rule can work in {self.name}. Even for {_ORDINARY_TERM!r}, {fault}, "
                    "as one for autocomplete does. Name the one that searches use with --analyzer."
                )
            batches = (terms[n : n + _TERMS_PER_REQUEST] for n in range(0, len(terms), _TERMS_PER_REQUEST))
            return [reading for batch in batches for reading in self._read(chain, batch)]
        except (LookupError, TypeError, AttributeError):
            raise QuerykinError(
                f"{self.name} does not answer as an OpenSearch or Elasticsearch index."
            ) from None

    def _chain(self) -> Json:
        """Return the part of the search analyser that a rule passes through."""
        indices = self._ask("GET", "_settings")
        if len(indices) != 1:
            raise QuerykinError(f"{self.name} stands for {len(indices)} indices. Name one of them.")
        analysis = next(iter(indices.values()))["settings"]["index"].get("analysis", {})
        analysers, filters = analysis.get("analyzer", {}), analysis.get("filter", {})
        synonyms = {name for name, entry in filters.items() if entry.get("type", "").startswith("synonym")}
        with_synonyms = [name for name, entry in analysers.items() if synonyms & {*_listed(entry, "filter")}]
        default = next((name for name in _DEFAULT_ANALYSERS if name in analysers), "standard")
        choices = [self.analyzer] if self.analyzer else with_synonyms or self._in_use(default)
        if len(choices) > 1:
            raise QuerykinError(
                f"{self.name} has the analysers {', '.join(choices)}. Name one with --analyzer."
            )
        entry = analysers.get(choices[0], {})
        if "tokenizer" not in entry:  # one of the built-in kinds
            return {"analyzer": choices[0]}
        steps = _listed(entry, "filter")
        # Where there are no synonyms yet, docs/engines.md puts them after `lowercase`.
        end = steps.index("lowercase") + 1 if "lowercase" in steps else len(steps)
        end = next((n for n, step in enumerate(steps) if step in synonyms), end)
        return {
            "tokenizer": entry["tokenizer"],
            "char_filter": _listed(entry, "char_filter"),
            "filter": steps[:end],
        }

    def _in_use(self, default: str) -> list[str]:
        """Return the analysers with which the index's text fields are searched."""
        mappings = next(iter(self._ask("GET", "_mapping").values()))["mappings"]
        return sorted(set(_search_analysers(mappings, default))) or [default]

    def _read(self, chain: Json, terms: list[str]) -> list[Reading]:
        # Offsets count UTF-16 units, and run on from one text to the next with a gap of one.
        starts = [0, *accumulate(len(term.encode("utf-16-le")) // 2 + 1 for term in terms)]
        found: list[list[Json]] = [[] for _ in terms]
        for token in self._ask("POST", "_analyze", chain | {"text": terms})["tokens"]:
            found[bisect_right(starts, token["start_offset"]) - 1].append(token)
        return list(map(_reading, terms, found, starts, loses_meaning(terms)))

    def _ask(self, method: str, action: str, body: object = None) -> Any:
        kind = http.client.HTTPSConnection if self.secure else http.client.HTTPConnection
        connection = None
        try:
            connection = kind(self.host, self.port, timeout=_TIMEOUT_SECONDS)
            connection.request(
                method, f"{self.path}/{action}", json.dumps(body) if body else None, self.headers
            )
            response = connection.getresponse()
            content = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise QuerykinError(f"Cannot reach {self.name}: {error}. Check the URL.") from None
        except ValueError:  # its message would show the header
            raise QuerykinError(
                "The URL or QUERYKIN_AUTHORIZATION has a character that HTTP forbids."
            ) from None
        finally:
            if connection:
                connection.close()
        if response.status != http.HTTPStatus.OK:
            raise QuerykinError(
                f"{self.name} answered {response.status}: {_way_out(response.status, content)}"
            )
        try:
            return json.loads(content)
        except ValueError:
            return None


def _reading(term: str, tokens: list[Json], start: int, has_symbol: bool) -> Reading:
    texts = tuple(token["token"] for token in tokens)
    units = bytearray(term.encode("utf-16-le"))
    for token in tokens:
        span = slice(2 * (token["start_offset"] - start), 2 * (token["end_offset"] - start))
        units[span] = b" \0" * (len(units[span]) // 2)
    lost = units.decode("utf-16-le", "replace")
    symbols = {mark for mark in term if not (mark.isalnum() or mark.isspace())} - set("".join(texts))
    positions = [token["position"] for token in tokens]
    if not tokens or any(map(str.isalnum, lost)):
        return Reading(term, texts, "your analyser drops a word of it", fails_to_load=True)
    if positions != list(range(positions[0], positions[0] + len(positions))):
        return Reading(
            term, texts, "your analyser makes tokens that overlap or leave a gap", fails_to_load=True
        )
    return Reading(term, texts, "your analyser drops a symbol of it" if has_symbol and symbols else "")


def _listed(analyser: Json, key: str) -> list[str]:
    value = analyser.get(key, [])
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else list(value)


def _search_analysers(mapping: Json, default: str) -> Iterator[str]:
    """Subfields are passed over: they serve autocomplete or sorting, and not the search itself."""
    for field in mapping.get("properties", {}).values():
        if field.get("type") in _TEXT_FIELDS:
            yield field.get("search_analyzer") or field.get("analyzer") or default
        yield from _search_analysers(field, default)


def _way_out(status: int, content: bytes) -> str:
    if 300 <= status < 400:
        return "a redirect, which is not followed. Give the index's own URL."
    if status in (401, 403):
        return "give user:password@ in the URL, or an Authorization header's value in QUERYKIN_AUTHORIZATION."
    try:
        return f"{json.loads(content)['error']['reason']}."
    except (ValueError, LookupError, TypeError):
        return "check the URL and the index's name."
