"""Solr: the rules are a managed synonyms resource, which a filter in each text type's query analyser names.

A resource is named after its content and never edited, so new rules take effect in one change of the schema.
"""

import copy
import hashlib
import json
import re
from functools import partial
from urllib.parse import urlencode

from querykin.core.errors import QuerykinError
from querykin.core.remote import Json, Remote
from querykin.deploy.adapter import Plan, Shipment, State, Step
from querykin.deploy.coexistence import ExistingSynonyms, terms_of_rules
from querykin.rules.export.formats import prepare
from querykin.rules.export.screening import doubt_stopped

_PREFIX = "querykin_"
_RESOURCES = "schema/analysis/synonyms"
_RESOURCE_CLASS = "org.apache.solr.rest.schema.analysis.ManagedSynonymGraphFilterFactory$SynonymManager"
_WORD_TOKENIZERS = ("standard", "whitespace", "classic", "letter", "uax29urlemail", "icu")


class Solr:
    """A state has `resources`, `types` with the resource of each, and `unsplit`.

    `unsplit` names the types that had one analyser for indexing and searching, and get it back afterwards.
    """

    def __init__(self, remote: Remote, fields: list[str]) -> None:
        self._remote, self._named_fields = remote, fields

    def read(self, claimed: list[State]) -> State:
        self._schema: Json = self._remote.ask("GET", "schema?wt=json")["schema"]
        self._types: dict[str, Json] = {entry["name"]: entry for entry in self._schema["fieldTypes"]}
        types = {
            name: step["managed"]
            for name, entry in self._types.items()
            for step in entry.get("queryAnalyzer", {}).get("filters", [])
            if _is_ours(step)
        }
        self._unsplit = {name for state in claimed for name in state.get("unsplit", [])} & types.keys()
        # A reload brings a deleted resource back empty, which is no change that a deploy must undo.
        begun = {name for state in claimed for name in state.get("resources", {})}
        resources = {
            name: found for name in self._registered() if (found := self._managed(name)) or name in begun
        }
        return _state(resources, types, self._unsplit)

    def _registered(self) -> list[str]:
        paths = [each["resourceId"] for each in self._remote.ask("GET", "schema/managed")["managedResources"]]
        return [path.rpartition("/")[2] for path in paths if path.startswith(f"/{_RESOURCES}/{_PREFIX}")]

    def _managed(self, name: str) -> dict[str, list[str]]:
        found = self._remote.ask("GET", f"{_RESOURCES}/{name}")["synonymMappings"]["managedMap"]
        return {source: sorted(targets) for source, targets in found.items()}

    def plan(self, shipment: Shipment) -> Plan:
        plan, resources, types = Plan(), {}, {}
        fields = self._chosen_fields()
        self._searched = list(fields)
        for name in sorted(set(fields.values())):
            steps = [
                step for step in _query_analyzer(self._types[name]).get("filters", []) if not _is_ours(step)
            ]
            batch = prepare("solr", [link for link in shipment.links if link.target], shipment.own)
            stop_lists = [step for step in steps if _kind(step) == "stop"]
            lines = (line for step in stop_lists for line in self._file_lines(step.get("words", "")))
            doubt_stopped(batch, [word for line in lines for word in re.split("[|#]", line)[0].split()])
            terms = [term for step in steps if "synonym" in _kind(step) for term in self._terms_of(step)]
            plan.arrows += ExistingSynonyms(terms).give_way(batch)
            plan.left_out |= dict(batch.left_out)
            found: dict[str, set[str]] = {}
            for link in batch.entries.values():
                for source, targets in link.targets_by_source.items():
                    kept = link.direction != "replace" or source in link.sides[1]
                    found.setdefault(source.lower(), set()).update(
                        map(str.lower, [*targets, *[source] * kept])
                    )
            if synonyms := {source: sorted(targets) for source, targets in sorted(found.items())}:
                types[name] = _PREFIX + hashlib.sha256(json.dumps(synonyms).encode()).hexdigest()[:12]
                resources[types[name]] = synonyms
        unsplit = {name for name in types if name in self._unsplit or "analyzer" in self._types[name]}
        plan.state = _state(resources, types, unsplit)
        return plan

    def _chosen_fields(self) -> dict[str, str]:
        """Return the fields that get the rules, with their types. Only the index knows its dynamic fields."""
        in_use = self._remote.ask("GET", "admin/luke?numTerms=0&wt=json").get("fields", {})
        fields = {name: field.get("type") for name, field in in_use.items()}
        fields |= {field["name"]: field["type"] for field in self._schema["fields"]}
        usable = {
            name: kind for name, kind in fields.items() if _splits_into_words(self._types.get(kind, {}))
        }
        if unknown := set(self._named_fields) - usable.keys():
            raise QuerykinError(
                f"{self._remote.name} has no field {min(unknown)} that is searched by words. "
                f"It has: {', '.join(usable)}."
            )
        if not usable:
            raise QuerykinError(f"{self._remote.name} has no field that is searched by words.")
        return {name: usable[name] for name in self._named_fields or usable}

    def _terms_of(self, step: Json) -> list[str]:
        if "managed" in step:
            return [term for key, found in self._managed(step["managed"]).items() for term in (key, *found)]
        return terms_of_rules(self._file_lines(step["synonyms"]))

    def _file_lines(self, names: str) -> list[str]:
        asked = (urlencode({"file": name.strip()}) for name in names.split(",") if name.strip())
        contents = (self._remote.send("GET", f"admin/file?{query}") for query in asked)
        return [line for content in contents for line in content.decode("utf-8-sig", "replace").splitlines()]

    def steps(self, live: State, wanted: State) -> list[Step]:
        old, new = live.get("resources", {}), wanted.get("resources", {})
        now, then = live.get("types", {}), wanted.get("types", {})
        steps = [
            Step(f"store the synonyms as {name}", partial(self._store, name, synonyms))
            for name, synonyms in new.items()
            if old.get(name) != synonyms
        ]
        names = [name for name in self._types if now.get(name) != then.get(name)]
        if names:
            changed = [self._with_resource(name, then.get(name)) for name in names]
            run = partial(self._remote.ask, "POST", "schema", {"replace-field-type": changed})
            steps.append(Step(f"change the query analyser of {', '.join(names)}", run))
        if steps or old.keys() - new.keys():
            steps.append(Step("delete querykin's unused synonyms", partial(self._delete_unused, old, new)))
        return steps

    def _register(self, name: str) -> None:
        if name not in self._registered():
            self._remote.ask("PUT", f"{_RESOURCES}/{name}", {"class": _RESOURCE_CLASS})

    def _delete_unused(self, old: Json, new: Json) -> None:
        for name in sorted({*old, *self._registered()} - new.keys()):
            self._register(name)  # a reload may forget a resource that nothing uses, but leaves its file
            self._remote.ask("DELETE", f"{_RESOURCES}/{name}")

    def _store(self, name: str, synonyms: Json) -> None:
        self._register(name)
        content = {"initArgs": {"ignoreCase": True}, "managedMap": synonyms}
        self._remote.ask("PUT", f"{_RESOURCES}/{name}", content)

    def _with_resource(self, name: str, resource: str | None) -> Json:
        """Return a field type whose query analyser has this resource, after its own synonyms, or none."""
        entry = copy.deepcopy(self._types[name])
        if "analyzer" in entry:
            entry["indexAnalyzer"] = entry.pop("analyzer")
            entry["queryAnalyzer"] = copy.deepcopy(entry["indexAnalyzer"])
        steps = [step for step in entry["queryAnalyzer"].pop("filters", []) if not _is_ours(step)]
        if resource:
            place = max((n + 1 for n, step in enumerate(steps) if "synonym" in _kind(step)), default=0)
            steps.insert(place, {"name": "managedSynonymGraph", "managed": resource})
        entry["queryAnalyzer"] |= {"filters": steps} if steps else {}
        if name in self._unsplit and entry["indexAnalyzer"] == entry["queryAnalyzer"]:
            entry["analyzer"] = entry.pop("indexAnalyzer")
            del entry["queryAnalyzer"]
        return entry

    def lines(self, state: State) -> list[str]:
        rules = (rule for synonyms in state.get("resources", {}).values() for rule in synonyms.items())
        return [
            *(f"field type {name}" for name in state.get("types", {})),
            *(f"{source} => {', '.join(targets)}" for source, targets in rules),
        ]

    def count(self, text: str, phrase: bool = False) -> int:
        escaped = re.sub(r"[^\w ]", r"\\\g<0>", text.lower())
        params = {"defType": "edismax", "qf": " ".join(self._searched), "q.op": "AND", "mm": "100%"}
        params |= {"q": f'"{escaped}"' if phrase else escaped, "sow": "false", "rows": "0", "wt": "json"}
        return int(self._remote.ask("POST", "select", {"params": params})["response"]["numFound"])


def _state(resources: Json, types: Json, unsplit: set[str]) -> State:
    parts = {"resources": resources, "types": types, "unsplit": sorted(unsplit)}
    return {name: part for name, part in parts.items() if part}


def _is_ours(step: Json) -> bool:
    return "synonym" in _kind(step) and str(step.get("managed", "")).startswith(_PREFIX)


def _kind(step: Json) -> str:
    """Return a filter's or tokenizer's short name in lower case, whether it is given by name or by class."""
    name = step.get("name") or step.get("class", "")
    return re.sub(r".*\.|(?:Filter|Tokenizer)Factory$", "", name).lower()


def _query_analyzer(field_type: Json) -> Json:
    return field_type.get("queryAnalyzer") or field_type.get("analyzer") or {}


def _splits_into_words(field_type: Json) -> bool:
    """Types for autocomplete, paths or whole values are passed over."""
    analyzers = [field_type.get(key, {}) for key in ("analyzer", "indexAnalyzer", "queryAnalyzer")]
    kinds = [
        _kind(step) for each in analyzers for step in (each.get("tokenizer", {}), *each.get("filters", []))
    ]
    tokenizer = _kind(_query_analyzer(field_type).get("tokenizer", {}))
    return tokenizer in _WORD_TOKENIZERS and not any("ngram" in kind for kind in kinds)
