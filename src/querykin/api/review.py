"""A model's rules with a decisions file: listing, exporting, comparing and replaying them."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

from querykin.api.binding import bound_results, refusals_of
from querykin.api.inputs import one_or_many
from querykin.core.arrays import Texts
from querykin.core.errors import QuerykinError
from querykin.core.progress import Progress
from querykin.core.settings import Level, Settings, require_count
from querykin.model.store import Store
from querykin.rules.blocklist import Blocklist, Refusals
from querykin.rules.choice import Choice
from querykin.rules.decisions import DecisionsFile
from querykin.rules.diff import RuleDiff, diff_rules
from querykin.rules.export.formats import FORMATS, Export, prepare
from querykin.rules.export.merges import decade_rules, merge_table, merges, without_contradicted
from querykin.rules.export.skos import skos
from querykin.rules.location import find_decisions
from querykin.rules.replay.run import Replay, applied_links
from querykin.rules.rule import Decision, Link, Rule
from querykin.rules.ruleset import RuleSet
from querykin.rules.sheet import rule_table, sheet_of
from querykin.rules.stored import default_lists
from querykin.text.analysis import Analysis, described
from querykin.text.normalize import fold_all

if TYPE_CHECKING:
    import pyarrow as pa

    from querykin.api.deploy import Deployment
    from querykin.rules.export.check import IndexAnalyser

__all__ = ["FORMATS", "Choice", "DecisionsFile", "Export", "Review"]

_NEEDLESS = "your engine's analysis makes it needless"


class _Model(Protocol):
    """A `querykin.Model`, whose module imports this one."""

    @property
    def store(self) -> Store: ...


class Review:
    """A model's rules under a decisions file, which each call reads anew. Threads may share one."""

    def __init__(self, store: Store, decisions: str | os.PathLike[str] | DecisionsFile | None = None) -> None:
        self.store, self._rule_set = store, RuleSet(store)
        self.file = (
            decisions if isinstance(decisions, DecisionsFile) else find_decisions(decisions, store.folder)
        )

    def __repr__(self) -> str:
        counts = Counter(rule.status for rule in self.rules())
        statuses = ", ".join(f"{count:,} {status}" for status, count in sorted(counts.items()))
        return f"<querykin.Review {self.file.path}: {statuses or 'no rules'}>"

    def rules(self, narrower: bool = False) -> list[Rule]:
        """Return every rule, whatever its status: those that wait first, and then the most searched."""
        return self._rule_set.rules(self.file.read(), narrower)

    def table(self, narrower: bool = False) -> "pa.Table":
        """Return the rules as an Arrow table, with a row for each. `to_pandas()` makes it a data frame."""
        return rule_table(self.rules(narrower))

    def shipped(self, choice: Choice) -> list[Rule]:
        """Return the rules that an export or a deploy takes, before an engine's limits are applied."""
        self._rule_set.require_proposals()
        return choice.shipped(self._rule_set.rules(self.file.required().read(), choice.narrower))

    def accept(self, *rules: str | Rule | Link, who: str | None = None, note: str = "") -> None:
        """Ship rules from now on. Each is a `Rule`, a `Link`, an id, or a text such as `a => b`."""
        self.file.record([Decision("accept", link) for link in self._links(rules)], who, note)

    def reject(self, *rules: str | Rule | Link, who: str | None = None, note: str = "") -> None:
        """Never ship these rules, in either direction. They are named as for `accept`."""
        self.file.record([Decision("reject", link) for link in self._links(rules)], who, note)

    def _links(self, rules: Sequence[str | Rule | Link]) -> list[Link]:
        known = {rule.id: rule.link for rule in self.rules(narrower=True)}
        named = (rule.link if isinstance(rule, Rule) else rule for rule in rules)
        return [each if isinstance(each, Link) else known.get(each) or Link.parse(each) for each in named]

    @property
    def places(self) -> dict[str, int]:
        """Each proposed rule's place, by id, in the order that `rules` has before any decision."""
        return self._rule_set.places

    def rejected_with(self, link: Link) -> list[str]:
        """Return the ids of the other proposals that a rejection of this rule reaches while undecided."""
        return self._rule_set.rejected_with(link)

    def with_own_evidence(self, rules: list[Rule]) -> list[Rule]:
        """Return the rules, those accepted in another direction than proposed with the searches of theirs."""
        return self._rule_set.with_own_evidence(rules)

    def direction_of(self, link: Link) -> Link | None:
        """Return a pair in the direction in which it is accepted or proposed, or None if it is neither."""
        decision = self.file.read().get(link.id)
        if decision and decision.verdict != "reject" and not decision.as_proposed:
            return decision.link
        return self._rule_set.proposed_direction(link)

    def export(
        self,
        to: str,
        *,
        analysis: str | None = None,
        check: str | None = None,
        index: str | None = None,
        analyzer: str | None = None,
        **choice: Any,
    ) -> Export:
        """Return the rules as a file in one of `FORMATS`. `choice` takes the fields of `Choice`.

        `analysis` overrules the one that the model was mined for. `check` is the URL of an index whose
        `analyzer` judges the rules.
        """
        if to not in FORMATS:
            raise QuerykinError(f"There is no format {to!r} for rules. Choose from: {', '.join(FORMATS)}.")
        self._rule_set.require_proposals()
        chosen, form, decisions = Choice(**choice), FORMATS[to], self.file.required().read()
        if check and not form.lucene:
            takers = ", ".join(name for name, taker in FORMATS.items() if taker.lucene)
            raise QuerykinError(
                f"--check asks an OpenSearch or Elasticsearch index, so it goes with --to {takers}."
            )
        analyser = _index_analyser(check, index, analyzer)
        analysis = analysis or self.store.settings.analysis
        searched_as = analyser.searched_as if analyser else described(analysis)
        # A vocabulary is for people, who want the plurals too.
        needless = self._rule_set.needless_under(None if to == "skos" else searched_as)
        listed = self._rule_set.rules(decisions, chosen.narrower, needless=())
        spared = {rule.id: rule for rule in listed if rule.id in needless and rule.status == "undecided"}
        rules = [rule for rule in listed if rule.id not in spared]
        if form.write:
            left_out = [(rule.link, _NEEDLESS) for rule in chosen.shipped([*spared.values()])]
            written = self._for_engine(to, chosen.shipped(rules), chosen.stop_filter, analyser, analysis)
            return replace(written, left_out=written.left_out + left_out)
        if to == "csv":
            rules = chosen.for_review(rules)
            content = sheet_of(rules)
        else:
            rules = self._vocabulary_rules(rules, chosen)
            content = self._skos(rules, refusals_of(self.store, decisions.values()), chosen.level).encode()
        return Export(content, form.file_name, form.media_type, len(rules))

    def _for_engine(
        self,
        to: str,
        rules: list[Rule],
        stop_filter: bool,
        analyser: "IndexAnalyser | None",
        analysis: str | None,
    ) -> Export:
        """Screen the rules for an engine, and write those that it can take."""
        form, links, own = FORMATS[to], [r.link for r in rules], {r.link for r in rules if r.is_own}
        assert form.write
        batch = prepare(to, links, own, stop_filter=stop_filter, analyser=analyser, texts=self._texts())
        if analyser and batch.left_out and not any(link.target for link in batch.entries):
            link, reason = batch.left_out[0]
            raise QuerykinError(
                f"--check leaves out every rule (as for {link}, {reason}), and loading that would remove "
                "the live ones. Name the analyser that searches use with --analyzer."
            )
        batch.analysis = Analysis.parse(analysis)
        content = form.write(batch).encode()
        apart = 0 if form.stop_words else sum(not link.target for link in links)
        doubts = ((r.link, ", ".join(filter(None, [*r.flags, batch.warnings.get(r.link)]))) for r in rules)
        flagged = [(link, doubt) for link, doubt in doubts if doubt and link in batch.entries]
        names = form.file_name, form.media_type
        return Export(content, *names, len(batch.entries), batch.left_out, flagged, apart)

    def _skos(self, rules: list[Rule], refusals: Refusals, level: Level | None) -> str:
        level = level or ("terms" if "vote" in self.store.facts["methods"] else "queries")
        items, lists = default_lists(self.store, level)
        hierarchy = self.store.hierarchy if level == "terms" else None
        return skos(rules, refusals, items, [hierarchy.broader, hierarchy.related] if hierarchy else [lists])

    def merges(self, **choice: Any) -> "pa.Table":
        """Return each `variant` with its one `canonical` term. `choice` takes the fields of `Choice`."""
        self._rule_set.require_proposals()
        decisions = self.file.required().read()
        rules = self._vocabulary_rules(self._rule_set.rules(decisions, needless=()), Choice(**choice))
        assert self.store.lexicon
        return merge_table(
            merges(rules, refusals_of(self.store, decisions.values()), self.store.lexicon.terms)
        )

    def _vocabulary_rules(self, rules: list[Rule], chosen: Choice) -> list[Rule]:
        shipped = [rule for rule in replace(chosen, level=None).shipped(rules) if rule.link.target]
        lexicon, graph = self.store.lexicon, self.store.graph
        if not (lexicon and graph and self.store.facts["tagging"]) or chosen.accepted_only:
            return shipped
        return without_contradicted(shipped, graph) + ([] if chosen.top else decade_rules(lexicon))

    def _texts(self) -> Iterator[Texts]:
        """Yield the busiest searches above the privacy floor, and the folded titles."""
        if searches := self._rule_set.searches:
            yield Texts.of(searches.texts.arrow().filter(searches.graph.queries.offered[searches.head]))
            if searches.catalog_titles:
                yield Texts.of(fold_all(searches.catalog_titles.titles.arrow()))

    def since(self, old: _Model, narrower: bool = False) -> RuleDiff:
        """Return what there is to review in this model, for someone who has reviewed the `old` one."""
        decisions, sets = self.file.required().read(), (RuleSet(old.store), self._rule_set)
        for rule_set in sets:
            rule_set.require_proposals()
        return diff_rules(*(rule_set.rules(decisions, narrower) for rule_set in sets))

    def replay(
        self,
        logs: Any,
        choice: Choice | None = None,
        *,
        top: int = 20,
        boosts: bool = False,
        quiet: bool = False,
        **options: Any,
    ) -> Replay:
        """Search a `catalog` for a log's queries. `options` overrule those that the model was mined with.

        The options `check`, `index` and `analyzer` are as for `export`: that index then analyses the words.
        With `boosts`, the searches are also run with those of `Model.results`.
        """
        from querykin.api.replay import read_searches, replay_catalog, replay_options
        from querykin.lookup.results import ResultFinder
        from querykin.rules.replay.boosts import replay_boosts

        self._rule_set.require_proposals()
        require_count("top", top)
        choice, decisions = choice or Choice(), self.file.required().read()
        analyser = _index_analyser(*(options.pop(name, None) for name in ("check", "index", "analyzer")))
        settings, progress = Settings.from_options(**replay_options(self.store, options)), Progress(quiet)
        searched_as = analyser.searched_as if analyser else described(settings.analysis)
        needless, blocklist = self._rule_set.needless_under(searched_as), Blocklist(decisions.values())
        with progress.stage("read"):
            catalog = replay_catalog(self.store, options.get("catalog"), settings, progress)
            replayer = read_searches(one_or_many(logs), catalog, settings, searched_as, blocklist, progress)
        with progress.stage("replay"):
            rules = self._rule_set.rules(decisions, choice.narrower, needless)
            shipped = choice.shipped(rules)
            found = replayer.replay(rules, shipped, choice.stop_filter, top)
            if not boosts:
                return found
            results = partial(
                bound_results, ResultFinder(self.store), refusals_of(self.store, decisions.values())
            )
            links, mined = applied_links(shipped, choice.stop_filter), self.store.vocabulary("queries")
            return replace(found, boosts=replay_boosts(replayer, links, mined, results))

    def deploy(
        self,
        url: str,
        *,
        dry_run: bool = False,
        rollback: bool = False,
        yes: bool = False,
        fields: Sequence[str] = (),
        record: str | os.PathLike[str] | None = None,
        **choice: Any,
    ) -> "Deployment":
        """Put the rules into the index at `url`, or take the latest deploy back, and return the change.

        `yes` allows a step that interrupts searches. `choice` takes the fields of `Choice`.
        """
        from querykin.api.deploy import deployer_for, refuse_interruption, shipment_of

        deployer = deployer_for(url, self.store.folder, self.file.path, record, fields)
        approve = (lambda _: None) if yes or dry_run else refuse_interruption
        if rollback:
            return deployer.roll_back(approve, dry_run)
        return deployer.deploy(shipment_of(self.store, self.shipped(Choice(**choice))), approve, dry_run)


def _index_analyser(url: str | None, index: str | None, name: str | None) -> "IndexAnalyser | None":
    if url is None:
        if index or name:
            raise QuerykinError("--index and --analyzer go with --check URL.")
        return None
    from querykin.rules.export.check import IndexAnalyser

    return IndexAnalyser(url, index, name)
