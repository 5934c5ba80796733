"""The top of the study's page, which measure found what, and how much of the data WordNet covers."""

from querykin.study.benz import paper
from querykin.study.benz.results import RANDOM, DataSet
from querykin.study.benz.sentences import about_each, captioned
from querykin.study.report.page import Cell, Section, Table, in_words, number

_HEADLINES = {"synonyms": "synonyms", "siblings": "siblings", "broader": "broader terms"}


def summary(sets: list[DataSet]) -> Section:
    findings = [line for data in sets for line in _verdicts(data, captioned(sets, data))]
    tables = [_counts(data, captioned(sets, data)) for data in sets if data.grounded]
    about = (
        "Each term and its first neighbour are looked up in WordNet. Synonyms share a sense, siblings "
        "share a parent, and a broader term is an ancestor. A count is marked if it is the highest and "
        "clearly beats random partners."
    )
    return Section("In short", findings, tables=tables, about=about if tables else "")


def _verdicts(data: DataSet, name: str) -> list[str]:
    where = f" in {name}" if name else ""
    if data.ungrounded_because:
        return [
            f"Too little to ground{where}: {data.ungrounded_because}. So this report "
            "cannot say which measure finds synonyms, siblings or broader terms there, and leaves out "
            "Figures 3 to 6. The other parts need no WordNet."
        ]
    return [f"Most {kind}{where}: {_verdict(data, relation)}" for relation, kind in _HEADLINES.items()]


def _verdict(data: DataSet, relation: str) -> str:
    leader = data.leaders[relation]
    if not leader.pairs:
        return "no measure gave any."
    forms = data.grounded[leader.measure].same_base if relation == "synonyms" else 0
    most = f"{leader.measure}, with {leader.pairs:,}" + (f" ({forms:,} only by inflection)" if forms else "")
    if RANDOM in leader.rivals:
        return f"{most}, but random partners do about as well."
    return f"{most}, but not clearly ahead of {in_words(leader.rivals)}." if leader.rivals else f"{most}."


def _counts(data: DataSet, caption: str) -> Table:
    def cell(measure: str, relation: str) -> Cell:
        leader, count = data.leaders[relation], data.grounded[measure].relations[relation]
        return Cell(number(count), strong=count == leader.pairs and RANDOM not in leader.rivals)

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
        about="A term counts if it or a base form is listed in any part of speech. A distance needs more: "
        "both terms as nouns, or both as verbs.",
    )
