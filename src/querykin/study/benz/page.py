"""The study as a page: the summary, the parts that need no WordNet, and the order of them all."""

from itertools import combinations

from querykin.study.benz import paper
from querykin.study.benz.figures import Figures
from querykin.study.benz.results import MEASURES, Comparison, DataSet, Study
from querykin.study.benz.sentences import about_each, captioned
from querykin.study.benz.summary import coverage, summary
from querykin.study.report.page import Cell, Curves, Page, Plot, Section, Table, counted, in_words, number


def study_page(study: Study) -> Page:
    sets = study.data_sets
    sections = [summary(sets), _sizes(sets), _examples(sets)]
    if study.comparison:
        sections += _shared_terms(sets, study.comparison)
    sections += [_overlap(sets), _ranks(sets), coverage(sets), *Figures(sets).sections()]
    return Page(
        f"Related terms in {in_words([data.name for data in sets])}",
        "What kind of relatedness each measure finds. Tables and figures follow Benz et al. 2009.",
        sections,
        f"Made by querykin, with {study.wordnet} (© Princeton University). The paper is Benz et al., "
        "“Characterizing Semantic Relatedness of Search Query Terms”, 2009. "
        "The ranges in small print are 95% confidence intervals.",
    )


def _sizes(sets: list[DataSet]) -> Section:
    def finding(data: DataSet) -> str:
        terms, offered = data.sizes["terms"], data.sizes["offered"]
        studied = f"All {terms:,} terms are studied."
        if offered != terms:
            studied = f"Of {terms:,} terms, the {offered:,} that pass the privacy floor are studied."
        return " ".join([studied, *(f"There is no {name}: {why}." for name, why in data.skipped.items())])

    columns = ("terms", "users", "resources", "triples")
    ours = [[data.name, *(number(data.sizes[column]) for column in columns)] for data in sets]
    theirs = [[name, *map(number, sizes)] for name, sizes in paper.SIZES.items()]
    table = Table(["Data set", *map(str.capitalize, columns)], [ours, theirs])
    return Section("Table 1. Size", about_each(sets, finding), tables=[table])


def _examples(sets: list[DataSet]) -> Section:
    def table(data: DataSet) -> Table:
        groups = []
        for example in data.examples:
            rows: list[list[Cell | str]] = [
                ["", measure, " · ".join(related) or Cell("", "none")]
                for measure, related in example.related.items()
            ]
            rows[0][0] = Cell(example.term, f"rank {example.rank:,}", strong=True)
            groups.append(rows)
        return Table(["Term", "Measure", "Most related first"], groups, captioned(sets, data), words=3)

    return Section(
        "Table 2. Examples",
        [f"{data.name} has none of the chosen terms." for data in sets if not data.examples],
        tables=[table(data) for data in sets if data.examples],
        about="The top five under each measure. Rank 1 is the most frequent term. --terms chooses others.",
        paper=paper.EXAMPLES,
    )


def _shared_terms(sets: list[DataSet], both: Comparison) -> list[Section]:
    title, shared = "Figure 1. Shared terms", f"The two share {counted(both.shared_terms, 'term')}"
    if both.rank_correlation is None:
        return [Section(title, [f"{shared}, too few to compare their ranks or lists."], paper=paper.SHARED)]
    first, second = zip(*both.rank_pairs, strict=True)
    labels = [f"rank in {data.name}" for data in sets]
    panel = Curves(
        "scatter", f"{both.shared_terms:,} terms", labels[0], labels[1], {"": (first, second)}, True
    )
    finding = (
        f"{shared}, {both.in_wordnet:.0%} of them in WordNet. Their frequency ranks correlate at "
        f"{both.rank_correlation:.2f} (Spearman), where 1 is the same order and 0 no relation."
    )
    most = max(both.overlap, key=both.overlap.__getitem__)
    agreement = (
        f"The two agree most under {most}, on {both.overlap[most]:.2f} terms of ten, where random lists of "
        f"the same lengths would agree on {both.overlap_by_chance[most]:.2f}."
    )
    rows = [
        [name, f"{value:.2f}", f"{both.overlap_by_chance[name]:.2f}"] for name, value in both.overlap.items()
    ]
    return [
        Section(title, [finding], Plot("figure-1-shared-terms", [[panel]]), paper=paper.SHARED),
        Section(
            "Overlap between the data sets",
            [agreement],
            tables=[Table(["Measure", "Terms in both top tens", "By chance"], [rows])],
            about="The mean over the shared terms. Only they are candidates, before the cut at ten.",
            paper=paper.OVERLAP_BETWEEN,
        ),
    ]


def _overlap(sets: list[DataSet]) -> Section:
    def finding(data: DataSet) -> str:
        ranked = sorted((data.overlap[a][b], f"{a} and {b}") for a, b in combinations(data.overlap, 2))
        (least, apart), (most, alike) = ranked[0], ranked[-1]
        return (
            f"The most alike are {alike}, with {most:.2f} terms of ten; the least, {apart}, with {least:.2f}."
        )

    rows = [
        [a, b, *(number(data.overlap.get(a, {}).get(b), ".2f") for data in sets), f"{theirs:.2f}"]
        for (a, b), theirs in zip(combinations(MEASURES, 2), paper.OVERLAP, strict=True)
    ]
    return Section(
        "Table 3. Overlap between the measures",
        about_each(sets, finding),
        tables=[Table(["Measure", "With", *(data.name for data in sets), paper.AOL], [rows], words=2)],
        about="How many terms two measures' top tens have in common, as a mean over all terms.",
    )


def _ranks(sets: list[DataSet]) -> Section:
    def finding(data: DataSet) -> str:
        ranked = sorted(
            (ranks.rest.mean_rank, name) for name, ranks in data.ranks.items() if ranks.rest.mean_rank
        )
        if not ranked:
            return "Hardly any term has a list."
        (low, frequent), (high, rare) = ranked[0], ranked[-1]
        return (
            f"From the rarer four fifths of the terms, {frequent} leads to the most frequent ones (mean rank "
            f"{low:,.0f}) and {rare} to the rarest ({high:,.0f})."
        )

    def panel(data: DataSet) -> Curves:
        series = {
            name: ([(b.first * b.last) ** 0.5 for b in ranks.bands], [b.mean_rank or 0 for b in ranks.bands])
            for name, ranks in data.ranks.items()
        }
        return Curves(
            "lines", captioned(sets, data), "rank of the term", "mean rank of its top ten", {**series}, True
        )

    def table(data: DataSet) -> Table:
        rows = [
            [name, number(ranks.pairs), number(ranks.top_fifth.mean_rank), number(ranks.rest.mean_rank)]
            for name, ranks in data.ranks.items()
        ]
        head = ["Measure", "Pairs", "Mean rank from the top fifth", "From the rest"]
        return Table(head, [rows], captioned(sets, data))

    drawn = [panel(data) for data in sets if any(ranks.pairs for ranks in data.ranks.values())]
    return Section(
        "Figure 2. How frequent the related terms are",
        about_each(sets, finding),
        Plot("figure-2-ranks", [drawn]) if drawn else None,
        list(map(table, sets)),
        "The mean frequency rank of a term's top ten, in logarithmic bins of its own rank. A low, flat line "
        "means that a measure offers frequent terms wherever it starts.",
        paper.RANKS,
    )
