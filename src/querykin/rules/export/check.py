"""Asking the user's own OpenSearch or Elasticsearch index what its analyser makes of each term."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import accumulate

from querykin.core.errors import QuerykinError
from querykin.core.remote import Json, Remote
from querykin.rules.export.engines import FILLER_FILTER
from querykin.rules.export.screening import Reading
from querykin.text.standard_analyzer import loses_meaning

DEPLOYED = "querykin_deployed_"
"""What a deploy puts before the name of an analyser that it copies."""

_TERMS_PER_REQUEST = 40  # an index analyses at most 10,000 tokens at once
_DEFAULT_ANALYSERS = ("default_search", "default")
_ORDINARY_TERM = "leather sofa"
TEXT_FIELDS = ("text", "match_only_text")


class IndexAnalyser:
    """Reads the index's settings and calls `_analyze`. It uses no proxy and follows no redirect."""

    def __init__(self, url: str, index: str | None = None, analyzer: str | None = None) -> None:
        how_to_give = "--check takes an index's URL, such as http://localhost:9200/products."
        self.remote = Remote(url, how_to_give, index)
        self.name, self.analyzer = self.remote.name, analyzer
        if not self.remote.path:
            raise QuerykinError(f"--check needs an index: {self.name}/INDEX, or add --index INDEX.")
        self._searched_as: dict[str, str] = {}

    def __call__(self, terms: list[str]) -> list[Reading]:
        """Return what the index's analyser makes of each term as a rule loads."""
        with self._expecting_an_index():
            return read_terms(self.remote, self._chains[0], terms)

    def searched_as(self, terms: list[str]) -> list[str]:
        """Return each term's tokens after the whole analyser, stemmer included, but without any synonyms."""
        new = sorted(set(terms) - self._searched_as.keys())
        with self._expecting_an_index():
            for term, tokens in zip(new, analyse(self.remote, self._chains[1], new), strict=True):
                # Of several tokens in one place, such as a word and its stem, the last is the most reduced.
                self._searched_as[term] = " ".join({t["position"]: t["token"] for t in tokens}.values())
        return [self._searched_as[term] for term in terms]

    @contextmanager
    def _expecting_an_index(self) -> Iterator[None]:
        try:
            yield
        except (LookupError, TypeError, AttributeError):
            raise QuerykinError(
                f"{self.name} does not answer as an OpenSearch or Elasticsearch index."
            ) from None

    @cached_property
    def _chains(self) -> tuple[Json, Json]:
        chains = self._read_chains()
        if fault := fault_of_chain(self.remote, chains[0]):
            raise QuerykinError(
                f"No rule can work in {self.name}. Even for {_ORDINARY_TERM!r}, {fault}, "
                "as one for autocomplete does. Name the one that searches use with --analyzer."
            )
        return chains

    def _read_chains(self) -> tuple[Json, Json]:
        """Return the part of the search analyser that a rule passes through, and all of it but synonyms."""
        indices = self.remote.ask("GET", "_settings")
        if len(indices) != 1:
            raise QuerykinError(f"{self.name} stands for {len(indices)} indices. Name one of them.")
        analysis = next(iter(indices.values()))["settings"]["index"].get("analysis", {})
        analysers, filters = analysis.get("analyzer", {}), analysis.get("filter", {})
        analysers = {name: entry for name, entry in analysers.items() if not name.startswith(DEPLOYED)}
        synonyms = {name for name, entry in filters.items() if entry.get("type", "").startswith("synonym")}
        with_synonyms = [name for name, entry in analysers.items() if synonyms & {*steps_of(entry, "filter")}]
        default = next((name for name in _DEFAULT_ANALYSERS if name in analysers), "standard")
        choices = [self.analyzer] if self.analyzer else with_synonyms or self._in_use(default)
        if len(choices) > 1:
            raise QuerykinError(
                f"{self.name} has the analysers {', '.join(choices)}. Name one with --analyzer."
            )
        entry = analysers.get(choices[0], {})
        if "tokenizer" not in entry:  # one of the built-in kinds
            return {"analyzer": choices[0]}, {"analyzer": choices[0]}
        steps = steps_of(entry, "filter")
        # Where there are no synonyms yet, docs/engines.md puts them after `lowercase`.
        end = steps.index("lowercase") + 1 if "lowercase" in steps else len(steps)
        end = next((n for n, step in enumerate(steps) if step in synonyms), end)
        # The exported filler is left out too, or each word of it would seem to need no rule.
        char_filters = steps_of(entry, "char_filter")
        loading = {"tokenizer": entry["tokenizer"], "char_filter": char_filters, "filter": steps[:end]}
        return loading, loading | {
            "char_filter": [step for step in char_filters if step != FILLER_FILTER],
            "filter": [step for step in steps if step not in synonyms],
        }

    def _in_use(self, default: str) -> list[str]:
        """Return the analysers with which the index's text fields are searched."""
        mappings = next(iter(self.remote.ask("GET", "_mapping").values()))["mappings"]
        names = (name.removeprefix(DEPLOYED) for name in _search_analysers(mappings, default))
        return sorted({default if name == "default" else name for name in names}) or [default]


def fault_of_chain(remote: Remote, chain: Json) -> str:
    """Return why not even an ordinary rule would load behind a chain, or an empty text if it would."""
    return read_terms(remote, chain, [_ORDINARY_TERM])[0].fault


def read_terms(remote: Remote, chain: Json, terms: list[str]) -> list[Reading]:
    """Return what a chain, which is the body of an `_analyze` request, makes of each term of a rule."""
    return list(map(_reading, terms, analyse(remote, chain, terms), loses_meaning(terms)))


def analyse(remote: Remote, chain: Json, texts: list[str]) -> list[list[Json]]:
    """Return each text's tokens as the index describes them, with offsets into that text."""
    found: list[list[Json]] = [[] for _ in texts]
    for first in range(0, len(texts), _TERMS_PER_REQUEST):
        batch = texts[first : first + _TERMS_PER_REQUEST]
        # Offsets count UTF-16 units, and run on from one text to the next with a gap of one.
        starts = [0, *accumulate(len(text.encode("utf-16-le")) // 2 + 1 for text in batch)]
        for token in remote.ask("POST", "_analyze", chain | {"text": batch})["tokens"]:
            n = bisect_right(starts, token["start_offset"]) - 1
            found[first + n].append(token | {e: token[e] - starts[n] for e in ("start_offset", "end_offset")})
    return found


def _reading(term: str, tokens: list[Json], has_symbol: bool) -> Reading:
    texts = tuple(token["token"] for token in tokens)
    units = bytearray(term.encode("utf-16-le"))
    for token in tokens:
        span = slice(2 * token["start_offset"], 2 * token["end_offset"])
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


def steps_of(analyser: Json, key: str) -> list[str]:
    """Return the names in an analyser's `filter` or `char_filter`, which may be a list or one text."""
    value = analyser.get(key, [])
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else list(value)


def _search_analysers(mapping: Json, default: str) -> Iterator[str]:
    """Yield each text field's search analyser. Subfields serve autocomplete, and are passed over."""
    for field in mapping.get("properties", {}).values():
        if field.get("type") in TEXT_FIELDS:
            yield field.get("search_analyzer") or field.get("analyzer") or default
        yield from _search_analysers(field, default)
