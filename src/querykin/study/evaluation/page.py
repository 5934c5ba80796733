"""The evaluation's report: a summary, each figure by group of queries, mistakes, and Liu's own results."""

from querykin.study.evaluation.results import (
    ALL,
    CUTS,
    DIFFICULTY,
    FIGURES,
    HEAD,
    TAIL,
    WITH_PARTNER,
    EvaluationResults,
    Score,
)
from querykin.study.report.page import (
    Bars,
    Cell,
    Page,
    Plot,
    Section,
    Table,
    counted,
    highest,
    in_words,
    number,
    with_interval,
)

_HEADLINES = (("judged_precision", 1), ("strict_precision", 1), ("recall", 10))
_DEFINITIONS = (
    "Judged precision is the good share of a list's judged entries, over the lists that have one. Strict "
    "precision counts unjudged entries and empty lists as wrong. Recall is over the queries that have a "
    "good candidate. Query coverage is the share of lists that are not empty, and judged coverage the share "
    "of entries that have a judgment: where that is low, label more pairs (--sample) before you trust "
    "either precision. Shorter lists trade recall for precision. In the intervals, queries with one intent "
    "count as one cluster."
)
_PARTNER = (
    "A partner is a good candidate that the model holds and may offer. For a query without one, none of "
    "the model's methods can be right"
)
_HEAD_AND_TAIL = "The head is the most frequent tenth of the model's queries. The tail is all other queries."
_LIU_COLUMNS = ("P@1", "P@5", "R@5", "P@10", "R@10")
_LIU = {
    "Bing": (89.19, 73.65, 67.33, 66.33, 89.45),
    "Google": (90.66, 88.75, 76.33, 70.50, 88.60),
    "W-SimRank": (70.90, 65.33, 52.46, 49.91, 58.12),
    "E-SimRank": (77.50, 69.18, 48.67, 43.50, 50.30),
}


def evaluation_page(evaluation: EvaluationResults) -> Page:
    return _EvaluationPage(evaluation).page()


def _figure_name(figure: str, k: int | None = None) -> str:
    return figure.replace("_", " ").capitalize() + (f" at {k}" if k else "")


class _EvaluationPage:
    def __init__(self, evaluation: EvaluationResults) -> None:
        self._result, self._systems = evaluation, evaluation.systems
        self._scores: dict[tuple[str, str, int], list[Score]] = {}
        for score in evaluation.scores:
            self._scores.setdefault((score.group, score.figure, score.k), []).append(score)

    def page(self) -> Page:
        result = self._result
        sections = [
            self._summary(),
            self._overall(),
            self._by_groups("Head and tail", "head-and-tail", [HEAD, TAIL]),
        ]
        if difficulties := [group for group in result.groups if group.startswith(DIFFICULTY)]:
            sections.append(self._by_groups("By difficulty", "difficulty", difficulties))
        queries = counted(result.judged.queries, "test query", "test queries")
        return Page(
            f"Evaluation of {result.model}",
            f"{counted(len(self._systems), 'system')} on {queries}, at the level of {result.level}.",
            [*sections, *self._mistakes(), _liu()],
            "Made by querykin. The paper is Liu, “Learn Query Similarity Through Link Analysis of a Webscale "
            "Click Graph with an Entity Ontology”, 2018.",
        )

    def _summary(self) -> Section:
        judged = self._result.judged
        given = [
            counted(count, kind)
            for count, kind in ((judged.judged_pairs, "judged pair"), (judged.intents, "intent"))
            if count
        ]
        facts = f"From {in_words(given)}. The model holds {judged.in_model:,} of the test queries"
        if judged.listable is not None:
            facts += (
                f" and may offer {judged.listable:.0%} of a query's good candidates, which caps its recall"
            )
        if judged.blank_rows:
            facts += f". Left out: {counted(judged.blank_rows, 'row')} with no judgment"
        columns = [*_HEADLINES, ("query_coverage", 1), ("judged_coverage", 1)]
        head = ["System", *(_figure_name(*column) for column in columns)]
        partnered = self._result.groups[WITH_PARTNER]
        captions = {ALL: f"All test queries: {judged.queries:,}"}
        findings = [self._verdict(ALL, *headline) for headline in _HEADLINES]
        if 0 < partnered < judged.queries:
            captions[WITH_PARTNER] = (
                f"Test queries with a partner to find: {partnered:,} of {judged.queries:,}"
            )
            findings.append(self._verdict(WITH_PARTNER, "strict_precision", 1))
            facts += f". {_PARTNER}"
        return Section(
            "In short",
            findings,
            tables=[Table(head, [self._rows(group, columns)], text) for group, text in captions.items()],
            about=f"{facts}. Figures are percentages, with 95% confidence intervals. The best figure is "
            "marked, and so is any too close to it to call. That test compares query by query, so it can "
            "tell apart two systems whose intervals overlap.",
        )

    def _verdict(self, group: str, figure: str, k: int) -> str:
        """Return a sentence on which system is best in a figure, and whether its lead is clear."""
        ranked = sorted((s for s in self._scores[group, figure, k] if s.gap), key=lambda s: -(s.value or 0))
        scope = "queries with a partner to find" if group == WITH_PARTNER else group.removeprefix(DIFFICULTY)
        what = _figure_name(figure, k) + ("" if group == ALL else f" ({scope})")
        if not ranked:
            return f"{what} is not available, as no query counts towards it."
        tied = highest({score.system: score.value or 0 for score in ranked if score.near_best}, 3)
        others, value = [score for score in ranked if score.system not in tied], ranked[0].value
        reached = f"{what}: {in_words(tied)} {'tie at' if len(tied) > 1 else 'reaches'} {value:.1%}"
        if not others:
            return f"{reached}."
        if rivals := [score.system for score in others if score.near_best]:
            return f"{reached}, not clearly ahead of {in_words(rivals)}."
        return f"{reached}, clearly ahead of {others[0].system}, which follows at {others[0].value:.1%}."

    def _rows(self, group: str, columns: list[tuple[str, int]]) -> list[list[Cell | str]]:
        """Return a table row for each system. Each of `columns` is a figure and a cut-off."""

        def cell(score: Score) -> Cell:
            shown = with_interval(score, ".1f", 100, strong=score.near_best and len(self._systems) > 1)
            return Cell(shown.text) if score.figure.endswith("coverage") else shown

        by_system = zip(*(self._scores[group, *column] for column in columns), strict=True)
        return [[scores[0].system, *map(cell, scores)] for scores in by_system]

    def _table(self, group: str) -> Table:
        blocks = [
            [
                ["" if at else f"at {k}", *row, number(self._scores[group, "judged_precision", k][at].count)]
                for at, row in enumerate(self._rows(group, [(figure, k) for figure in FIGURES]))
            ]
            for k in CUTS
        ]
        caption = (
            f"{group[0].upper()}{group[1:]}: {counted(self._result.groups[group], 'query', 'queries')}, "
            f"{self._scores[group, 'recall', 1][0].count:,} with a good candidate"
        )
        return Table(
            ["Cut", "System", *map(_figure_name, FIGURES), "Judged lists"], blocks, caption, text_columns=2
        )

    def _overall(self) -> Section:
        panels = [
            Bars(
                "dots",
                _figure_name(figure),
                "",
                self._systems,
                {f"at {k}": self._scores[ALL, figure, k] for k in CUTS},
                True,
            )
            for figure in FIGURES[:3]
        ]
        return Section(
            "Precision and recall",
            [self._verdict(ALL, figure, 5) for figure in FIGURES[:2]],
            Plot("precision-and-recall", [panels]),
            [self._table(ALL)],
            _DEFINITIONS,
        )

    def _by_groups(self, title: str, name: str, groups: list[str]) -> Section:
        """Return a section that compares groups of queries. `name` is the file name of its plot."""
        filled = [group for group in groups if self._result.groups[group]]
        panels = [
            Bars(
                "dots",
                _figure_name(figure, k),
                "",
                self._systems,
                {group.removeprefix(DIFFICULTY): self._scores[group, figure, k] for group in filled},
                percent=True,
            )
            for figure, k in _HEADLINES
        ]
        findings = [
            self._verdict(group, "strict_precision", 1)
            if group in filled
            else f"No test query is in the {group}."
            for group in groups
        ]
        if len(filled) < 2:
            return Section(title, findings, tables=[] if HEAD in groups else list(map(self._table, filled)))
        about = _HEAD_AND_TAIL if HEAD in groups else ""
        return Section(title, findings, Plot(name, [panels]), list(map(self._table, filled)), about)

    def _mistakes(self) -> list[Section]:
        groups = [
            [["" if at else system, mistake.query, mistake.first] for at, mistake in enumerate(mistakes)]
            for system, mistakes in self._result.mistakes.items()
            if mistakes
        ]
        table = Table(["System", "Query", "First result, judged bad"], groups, text_columns=3)
        return [Section("Mistakes on the most frequent queries", tables=[table])] if groups else []


def _liu() -> Section:
    rows = [[name, *(f"{value:.1f}" for value in values)] for name, values in _LIU.items()]
    return Section(
        "For comparison: Liu's results",
        tables=[Table(["System", *_LIU_COLUMNS], [rows])],
        paper="Precision (P) and recall (R) on 122,634 queries of a private test set. The paper does "
        "not say how it counted unjudged candidates, so these show what to expect and are no target.",
    )
