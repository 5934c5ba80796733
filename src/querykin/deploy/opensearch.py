"""OpenSearch: each text field is searched with a copy of its own analyser that also has the rules.

Nothing of the index's is edited but the fields' choice of search analyser, and the copy's name says which one
they had. The copy names the index's own filters, except that inline synonyms share one filter with the rules.
"""

import copy
from collections.abc import Iterator
from functools import partial
from urllib.parse import quote

from querykin.core.errors import QuerykinError
from querykin.core.remote import Json, Remote
from querykin.deploy.adapter import Plan, Shipment, State, Step
from querykin.deploy.builtin_analyzers import written_out
from querykin.deploy.coexistence import ExistingSynonyms, terms_of_rules
from querykin.rules.export.check import DEPLOYED, TEXT_FIELDS, analyse, fault_of_chain, read_terms, steps_of
from querykin.rules.export.engines import FILLER_FILTER, SYNONYM_FILTER, opensearch_filters
from querykin.rules.export.formats import prepare

_OURS_FROM_HERE = "# added by querykin"
_KINDS = ("analyzer", "filter", "char_filter")


class OpenSearch:
    """A state has `analysis`, which is querykin's entries there, and `fields`, each with its analyser."""

    def __init__(self, remote: Remote, fields: list[str]) -> None:
        self._remote, self._named_fields = remote, fields

    def read(self, claimed: list[State]) -> State:
        indices = self._remote.ask("GET", "_settings?expand_wildcards=all")
        if len(indices) != 1:
            raise QuerykinError(f"{self._remote.name} stands for {len(indices)} indices. Name one of them.")
        ((name, index),) = indices.items()
        settings = index["settings"]["index"]
        self._analysis: Json = settings.get("analysis", {})
        self._mapping: Json = self._remote.ask("GET", "_mapping")[name]["mappings"]
        status = self._remote.ask("GET", f"{self._root()}/_cat/indices/{quote(name)}?format=json&h=status")
        ours = {
            kind: {name: entry for name, entry in self._analysis.get(kind, {}).items() if _is_ours(name)}
            for kind in _KINDS
        }
        fields = {
            path: field["search_analyzer"]
            for path, field, _ in _text_fields(self._mapping)
            if _is_ours(field.get("search_analyzer", ""))
        }
        return _filled({"analysis": _filled(ours), "fields": fields, "closed": status[0]["status"] != "open"})

    def _root(self) -> str:
        return self._remote.path.rpartition("/")[0]

    def plan(self, shipment: Shipment) -> Plan:
        plan, analysis = Plan(), {kind: Json() for kind in _KINDS}
        fields: dict[str, str] = {}
        chosen = self._chosen_fields()
        self._searched = []
        for original in sorted(set(chosen.values())):
            paths = [path for path, name in chosen.items() if name == original]
            if fault := self._add_analyzer(original, shipment, analysis, plan):
                plan.notes.append(f"No rules for {', '.join(paths)}: the analyser {original} {fault}.")
                continue
            self._searched += paths
            if DEPLOYED + original in analysis["analyzer"]:
                fields |= dict.fromkeys(paths, DEPLOYED + original)
        if not self._searched or (self._named_fields and plan.notes):
            raise QuerykinError(" ".join(plan.notes) or f"{self._remote.name} has no field of the type text.")
        analyzers = (self._analysis.get("analyzer", {}).get(chosen[path], {}) for path in fields)
        plan.replaces_export = any(SYNONYM_FILTER in steps_of(entry, "filter") for entry in analyzers)
        if plan.replaces_export:
            plan.notes.append("These rules take the place of the export that was loaded by hand.")
        plan.state = _filled({"analysis": _filled(analysis), "fields": fields})
        return plan

    def _chosen_fields(self) -> dict[str, str]:
        """Return the fields that get the rules, each with the search analyser that it has without them."""
        fields = list(_text_fields(self._mapping))
        if unknown := set(self._named_fields) - {path for path, _, _ in fields}:
            known = ", ".join(path for path, _, _ in fields)
            raise QuerykinError(f"{self._remote.name} has no text field {min(unknown)}. It has: {known}.")
        return {
            path: (
                field.get("search_analyzer")
                or self._if_defined("default_search")
                or field.get("analyzer", "default")
            ).removeprefix(DEPLOYED)
            for path, field, is_subfield in fields
            if (path in self._named_fields if self._named_fields else not is_subfield)
        }

    def _if_defined(self, analyzer: str) -> str | None:
        return analyzer if analyzer in self._analysis.get("analyzer", {}) else None

    def _add_analyzer(self, original: str, shipment: Shipment, analysis: Json, plan: Plan) -> str:
        """Add an analyser's copy to `analysis`, and its rules to `plan`. Return why not, if it cannot be."""
        if not (chain := self._chain_of(original, shipment.searches)):
            return "cannot be extended. Define it as a custom analyser, with its tokenizer and filters"
        steps = chain["filter"]
        kinds = [self._definition(step)["type"] for step in steps]
        place = max((n + 1 for n, k in enumerate(kinds) if k.startswith(("synonym", "lowercase"))), default=0)
        # A rule's terms pass through the filters before ours, and a later stop filter would leave gaps.
        passed = [
            step
            for n, (step, kind) in enumerate(zip(steps, kinds, strict=True))
            if (n < place and not kind.startswith("synonym")) or kind == "stop"
        ]
        screening = chain | {"filter": passed}
        if chain["tokenizer"] == "keyword" or fault_of_chain(self._remote, screening):
            return "does not split a search into plain words"
        read = partial(read_terms, self._remote, screening)
        batch = prepare("opensearch", shipment.links, shipment.own, analyser=read)
        terms = sorted({term for link in batch.entries.values() for term in link.terms})
        # The engine passes a rule's terms through any synonym filter before it, and fails if one matches.
        shared = self._definition(steps[place - 1]) if place else {}
        shared = shared if _can_be_shared(shared) else {}
        before = steps[: place - bool(shared)]
        self._existing_synonyms(chain | {"filter": before}, terms + shipment.searches).bar(batch)
        inline = ExistingSynonyms(terms_of_rules(shared.get("synonyms", [])))
        inline.bar(batch, filler_only=True)
        plan.arrows += inline.give_way(batch, shares_filter=True)
        plan.left_out |= dict(batch.left_out)
        synonyms, filler = opensearch_filters(batch)
        if not (synonyms or filler):
            return ""
        if shared:
            rules = [*shared["synonyms"], _OURS_FROM_HERE, *synonyms.get("synonyms", [])]
            synonyms = shared | synonyms | {"synonyms": rules}
        # The engine gives every setting back as text. It ignores `words`, which lets a later run list them.
        synonyms |= {"lenient": "true"} if synonyms.get("lenient") is True else {}
        filler |= {"words": batch.stop_words()} if filler else {}
        chain |= {
            "filter": [*before, *filter(None, [synonyms]), *steps[place:]],
            "char_filter": [*chain["char_filter"], *filter(None, [filler])],
        }
        analyse(self._remote, chain, ["text"])  # what would not load fails here, with the index still open
        for kind in ("filter", "char_filter"):
            for n, step in enumerate(chain[kind]):
                if not isinstance(step, str):
                    chain[kind][n] = f"{DEPLOYED}{original}_{n}"
                    analysis[kind][chain[kind][n]] = step
        analysis["analyzer"][DEPLOYED + original] = _filled(chain)
        return ""

    def _chain_of(self, name: str, samples: list[str]) -> Json | None:
        """Return an analyser's steps, less those of an `opensearch` export, which a deploy replaces."""
        builtin = "standard" if name == "default" else name
        entry = self._analysis.get("analyzer", {}).get(name)
        if entry and "tokenizer" in entry:
            return {
                "tokenizer": entry["tokenizer"],
                "char_filter": [step for step in steps_of(entry, "char_filter") if step != FILLER_FILTER],
                "filter": [step for step in steps_of(entry, "filter") if step != SYNONYM_FILTER],
            }
        if not (chain := written_out(entry or {"type": builtin})):
            return None
        ours, theirs = (
            [[token["token"] for token in tokens] for tokens in analyse(self._remote, each, samples)]
            for each in (chain, {"analyzer": name if entry else builtin})
        )
        return chain | {"char_filter": []} if ours == theirs else None

    def _definition(self, step: str | Json) -> Json:
        return self._analysis.get("filter", {}).get(step, {"type": step}) if isinstance(step, str) else step

    def _existing_synonyms(self, chain: Json, samples: list[str]) -> ExistingSynonyms:
        """Rules in a file cannot be read, and others may act on stems, so some texts are tried as well."""
        filters = [f for f in map(self._definition, chain["filter"]) if f["type"].startswith("synonym")]
        rules = (entry.get("synonyms", []) for entry in filters)
        terms = terms_of_rules(
            line for lines in rules for line in ([lines] if isinstance(lines, str) else lines)
        )
        for text, tokens in zip(samples, analyse(self._remote, chain, samples * bool(filters)), strict=False):
            for token in (token for token in tokens if token["type"] == "SYNONYM"):
                units = text.encode("utf-16-le")[2 * token["start_offset"] : 2 * token["end_offset"]]
                terms += [token["token"], units.decode("utf-16-le", "replace")]
        return ExistingSynonyms(terms)

    def steps(self, live: State, wanted: State) -> list[Step]:
        now, then = live.get("fields", {}), wanted.get("fields", {})
        old, new = _flat(live.get("analysis", {})), _flat(wanted.get("analysis", {}))
        steps = []
        if live.get("closed"):
            steps.append(Step("open the index", self._open))
        # An analyser cannot be removed while a field names it, nor be named before it exists.
        if leaving := [path for path in now if then.get(path) != now[path]]:
            run = partial(self._point, dict.fromkeys(leaving))
            steps.append(Step(f"search {', '.join(leaving)} with the index's own analyser again", run))
        if old != new:
            run = partial(self._set_analysis, dict.fromkeys(old) | new)
            steps.append(Step("close the index, set querykin's analysers and open it", run, True))
        if coming := {path: name for path, name in then.items() if now.get(path) != name}:
            steps.append(Step(f"search {', '.join(coming)} with the rules", partial(self._point, coming)))
        return steps

    def _set_analysis(self, settings: Json) -> None:
        try:
            self._remote.ask("POST", "_close")
            self._remote.ask("PUT", "_settings", settings)
        finally:
            self._open()

    def _open(self) -> None:
        if not self._remote.ask("POST", "_open?wait_for_active_shards=1&timeout=100s")["shards_acknowledged"]:
            raise QuerykinError(f"The shards of {self._remote.name} have not started.")

    def _point(self, analyzers: dict[str, str | None]) -> None:
        """Give fields one of our analysers, or for None their own. Whatever an update omits is erased."""
        mapping = copy.deepcopy(self._mapping)
        for path, field, _ in _text_fields(mapping):
            if path not in analyzers:
                continue
            original = (analyzers[path] or field["search_analyzer"]).removeprefix(DEPLOYED)
            field.setdefault("analyzer", "default")
            field["search_analyzer"] = analyzers[path] or original
            # A search in quotes stays as it was: with a filler word gone, it would not find its phrase.
            field.setdefault("search_quote_analyzer", self._if_defined("default_search_quoted") or original)
        self._remote.ask("PUT", "_mapping", {"properties": mapping["properties"]})
        self._mapping = mapping

    def lines(self, state: State) -> list[str]:
        analysis = state.get("analysis", {})
        return [
            *(f"field {path}" for path in state.get("fields", {})),
            *(rule for entry in analysis.get("filter", {}).values() for rule in _added_rules(entry)),
            *(
                f"{word} => (nothing)"
                for entry in analysis.get("char_filter", {}).values()
                for word in entry["words"]
            ),
        ]

    def count(self, text: str, phrase: bool = False) -> int:
        match = {"query": text, "fields": self._searched, "operator": "and"}
        query = {"multi_match": match | ({"type": "phrase"} if phrase else {})}
        return int(self._remote.ask("POST", "_count", {"query": query})["count"])


def _can_be_shared(definition: Json) -> bool:
    """Return whether a filter has a list of synonyms in Solr's format, with the usual meaning."""
    is_usual = definition.get("format", "solr") == "solr" and definition.get("expand", "true") == "true"
    return is_usual and isinstance(definition.get("synonyms"), list)


def _added_rules(definition: Json) -> list[str]:
    rules: list[str] = definition.get("synonyms", [])
    return rules[rules.index(_OURS_FROM_HERE) + 1 :] if _OURS_FROM_HERE in rules else rules


def _is_ours(name: str) -> bool:
    return name.startswith(DEPLOYED)


def _filled(entries: Json) -> Json:
    return {name: value for name, value in entries.items() if value}


def _flat(entries: Json, prefix: str = "index.analysis") -> Json:
    """Return settings by their dotted names. Updates are merged, so each old name must be set to null."""
    flat: Json = {}
    for name, value in entries.items():
        flat |= _flat(value, f"{prefix}.{name}") if isinstance(value, dict) else {f"{prefix}.{name}": value}
    return flat


def _text_fields(mapping: Json, prefix: str = "") -> Iterator[tuple[str, Json, bool]]:
    """Yield each text field's path and definition, and whether it is a subfield, as for autocomplete."""
    for key in ("properties", "fields"):
        for name, field in mapping.get(key, {}).items():
            if field.get("type") in TEXT_FIELDS and field.get("index", True):
                yield prefix + name, field, key == "fields"
            yield from _text_fields(field, f"{prefix}{name}.")
