"""The top of the study's page, which measure found what, and how much of the data WordNet covers."""

from querykin.study.benz import paper
from querykin.study.benz.results import RANDOM, DataSet, Leader
from querykin.study.benz.sentences import about_each, captioned
from querykin.study.report.page import Cell, Section, Table, in_words, number

_HEADLINES = {"synonyms": "synonyms", "siblings": "siblings", "broader": "broader terms"}


def summary(sets: list[DataSet]) -> Section:
    def finding(data: DataSet) -> str:
        if data.ungrounded_because:
            return (
                f"{data.ungrounded_because}. So this report cannot say which measure finds synonyms, siblings or "
                "broader terms here, and leaves out Figures 3 to 6. The other parts need no WordNet."
            )
        return " ".join(_verdict(kind, data.leaders[relation]) for relation, kind in _HEADLINES.items())

    tables = [_counts(data, captioned(sets, data)) for data in sets if data.grounded]
    about = (
        "Each term and its first neighbour are looked up in WordNet. Synonyms share a sense, siblings share a "
        "parent, and a broader term is an ancestor. Bold marks the most, and any count too close to it to call."
    )
    return Section("In short", about_each(sets, finding), tables=tables, about=about if tables else "")


def _verdict(kind: str, leader: Leader) -> str:
    if not leader.pairs:
        return f"No measure gave any {kind}."
    most = f"The most {kind} came from {leader.measure} ({leader.pairs:,})"
    if RANDOM in leader.rivals:
        return f"{most}, but not clearly more than from random partners."
    return f"{most}, with no clear lead over {in_words(leader.rivals)}." if leader.rivals else f"{most}."


def _counts(data: DataSet, caption: str) -> Table:
    def cell(measure: str, relation: str) -> Cell:
        leader = data.leaders[relation]
        leads = RANDOM not in leader.rivals and measure in (leader.measure, *leader.rivals)
        return Cell(number(data.grounded[measure].relations[relation]), strong=leads)

    rows: list[list[Cell | str]] = [
        [measure, number(found.pairs), *(cell(measure, relation) for relation in data.leaders)]
        for measure, found in data.grounded.items()
    ]
    return Table(
        ["Measure", "Pairs measured", *map(str.capitalize, data.leaders)], [rows[:-1], rows[-1:]], caption
    )


def coverage(sets: list[DataSet]) -> Section:
    def finding(data: DataSet) -> str:
        ends = dict.fromkeys([data.coverage[0], data.coverage[-1]])
        return f"WordNet knows {in_words([f'{end.share:.0%} of the top {end.top:,} terms' for end in ends])}."

    def row(data: DataSet) -> list[Cell | str]:
        cells = [
            Cell(f"{column.share:.0%}" if column.top == top else f"{column.share:.0%} of {column.top:,}")
            for column, top in zip(data.coverage, tops, strict=False)
        ]
        return [data.name, *cells, *[""] * (len(tops) - len(cells))]

    tops = list(paper.COVERAGE[paper.AOL])
    theirs = [
        [name, *(f"{share:.0%}" for share in shares.values())] for name, shares in paper.COVERAGE.items()
    ]
    return Section(
        "Table 4. Coverage by WordNet",
        about_each(sets, finding),
        tables=[Table(["Data set", *(f"Top {top:,}" for top in tops)], [list(map(row, sets)), theirs])],
        about="A term counts if it or a base form is listed in any part of speech. A distance needs more: both "
        "terms as nouns, or both as verbs.",
    )
