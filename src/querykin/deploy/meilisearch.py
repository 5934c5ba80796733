"""Meilisearch: the rules share the index's one map of synonyms, and the deploy record says which they are."""

import time
from functools import partial

from querykin.core.errors import QuerykinError
from querykin.core.remote import Remote
from querykin.deploy.adapter import Plan, Shipment, State, Step
from querykin.rules.export.engines import meilisearch_synonyms
from querykin.rules.export.formats import prepare
from querykin.text.normalize import fold

_PATIENCE_SECONDS = 1800
"""A change of settings waits its turn behind any indexing."""
_POLL_SECONDS = 0.05


class Meilisearch:
    """A state has, for each term, the synonyms that querykin has added."""

    def __init__(self, remote: Remote, fields: list[str]) -> None:
        if fields:
            raise QuerykinError("Meilisearch applies synonyms to every field. Leave out --field.")
        self._remote = remote
        root, _, index = remote.path.rpartition("/indexes/")
        self._tasks = f"{root}/tasks"
        self._waiting = f"{self._tasks}?indexUids={index}&types=settingsUpdate&statuses=enqueued,processing"

    def read(self, claimed: list[State]) -> State:
        self._wait_for_tasks()
        ours: State = {}
        self._theirs: dict[str, list[str]] = {}
        for term, found in self._remote.ask("GET", "settings/synonyms").items():
            added = {target for state in claimed for target in state.get(term, [])}.intersection(found)
            if added:
                ours[term] = sorted(added)
            if not added or added != set(found):
                self._theirs[term] = [target for target in found if target not in added]
        return ours

    def plan(self, shipment: Shipment) -> Plan:
        batch = prepare("meilisearch", shipment.links, shipment.own)
        spelling = {fold(term): term for term in self._theirs}  # the engine folds case, so `TV` is `tv`
        existing = {fold(term): found for term, found in self._theirs.items()}
        plan = Plan()
        for term, found in meilisearch_synonyms(batch, existing).items():
            if added := [target for target in found if target not in existing.get(term, ())]:
                plan.state[spelling.get(term, term)] = sorted(added)
                plan.arrows += [(term, target) for target in added]
        plan.left_out = dict(batch.left_out)
        return plan

    def steps(self, live: State, wanted: State) -> list[Step]:
        synonyms = {
            term: [
                *(theirs := self._theirs.get(term, [])),
                *(t for t in wanted.get(term, []) if t not in theirs),
            ]
            for term in self._theirs | wanted
        }
        return [Step("set the synonyms", partial(self._put, synonyms))] if live != wanted else []

    def _put(self, synonyms: dict[str, list[str]]) -> None:
        number = self._remote.ask("PUT", "settings/synonyms", synonyms)["taskUid"]
        self._wait_for_tasks()
        task = self._remote.ask("GET", f"{self._tasks}/{int(number)}")
        if task["status"] != "succeeded":
            reason = (task.get("error") or {}).get("message", task["status"])
            raise QuerykinError(f"{self._remote.name} did not take the synonyms: {reason}")

    def _wait_for_tasks(self) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self._remote.ask("GET", self._waiting)["results"]:
            if time.monotonic() > deadline:
                raise QuerykinError(f"A change to the settings of {self._remote.name} is still in its queue.")
            time.sleep(_POLL_SECONDS)

    def lines(self, state: State) -> list[str]:
        return [f"{term} => {target}" for term, found in state.items() for target in found]

    def count(self, text: str, phrase: bool = False) -> int:
        words = text.replace('"', " ")
        # Without the space, the last word would count as a prefix.
        search = {"q": f'"{words}"' if phrase else f"{words} ", "matchingStrategy": "all", "hitsPerPage": 0}
        return int(self._remote.ask("POST", "search", search)["totalHits"])
