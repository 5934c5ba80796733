"""The study's report: one section for each table and figure of Benz et al. 2009, with computed findings."""

from collections.abc import Callable
from itertools import combinations
from math import inf

from querykin.study.benz import paper
from querykin.study.benz.results import MEASURES, RANDOM, Comparison, DataSet, Grounded, StudyResults
from querykin.study.intervals import Estimate
from querykin.study.report.page import (
    Bars,
    Cell,
    Curves,
    Page,
    Plot,
    Section,
    Table,
    counted,
    highest,
    in_words,
    lowest,
    number,
    with_interval,
)


def _about_each(sets: list[DataSet], say: Callable[[DataSet], str]) -> list[str]:
    """Return what `say` says of each data set, if anything, after its name if there are two."""
    return [f"{data.name}: {text}" if len(sets) > 1 else text for data in sets if (text := say(data))]


def _caption(sets: list[DataSet], data: DataSet) -> str:
    """Return the data set's name if there are two, and otherwise nothing."""
    return data.name if len(sets) > 1 else ""


_HEADLINES = {"synonyms": "synonyms", "siblings": "siblings", "broader": "broader terms"}


def _summary(sets: list[DataSet]) -> Section:
    findings = [line for data in sets for line in _leader_sentences(data, _caption(sets, data))]
    tables = [_counts(data, _caption(sets, data)) for data in sets if data.grounded]
    about = (
        "Each term and its first neighbour are looked up in WordNet. Synonyms share a sense, siblings "
        "share a parent, and a broader term is an ancestor. A count is marked if it is the highest and "
        "clearly beats random partners."
    )
    return Section("In short", findings, tables=tables, about=about if tables else "")


def _leader_sentences(data: DataSet, name: str) -> list[str]:
    where = f" in {name}" if name else ""
    if data.ungrounded_because:
        return [
            f"Too little to ground{where}: {data.ungrounded_because}. So this report "
            "cannot say which measure finds synonyms, siblings or broader terms there, and leaves out "
            "Figures 3 to 6. The other parts need no WordNet."
        ]
    return [
        f"Most {kind}{where}: {_leader_sentence(data, relation)}" for relation, kind in _HEADLINES.items()
    ]


def _leader_sentence(data: DataSet, relation: str) -> str:
    leader = data.leaders[relation]
    if not leader.pairs:
        return "no measure gave any."
    counts = {name: found.relations[relation] for name, found in data.grounded.items()}
    if (by_chance := counts.pop(RANDOM)) >= leader.pairs:
        return f"no measure gave more than the {by_chance:,} of random partners."
    best = highest(counts)
    most = f"{in_words(best)}, with {leader.pairs:,}{' each' if len(best) > 1 else ''}"
    if relation == "synonyms" and len(best) == 1 and (forms := data.grounded[leader.measure].same_base):
        most += f" ({forms:,} only by inflection)"
    if RANDOM in leader.rivals:
        return f"{most}, but random partners do about as well."
    rivals = [name for name in leader.rivals if name not in best]
    return f"{most}, but not clearly ahead of {in_words(rivals)}." if rivals else f"{most}."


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


def _coverage(sets: list[DataSet]) -> Section:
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
    in_paper = [
        [name, *(f"{share:.0%}" for share in shares.values())] for name, shares in paper.COVERAGE.items()
    ]
    return Section(
        "Table 4. Coverage by WordNet",
        _about_each(sets, finding),
        tables=[Table(["Data set", *(f"Top {top:,}" for top in tops)], [list(map(row, sets)), in_paper])],
        about="A term counts if it or a base form is listed in any part of speech. A distance needs more: "
        "both terms as nouns, or both as verbs.",
    )


_LONGEST = 20
_FARTHEST_LEVEL = 6
_SHAPES = {1: {"up": (1, 0), "down": (0, 1)}, 2: {"up": (2, 0), "siblings": (1, 1), "down": (0, 2)}}
_SHAPE_HEADS = ["Up", "Down", "Two up", "Siblings", "Two down", "Siblings (paper)"]


class _WordNetFigures:
    """Figures 3 to 6, for the data sets that WordNet covers."""

    def __init__(self, sets: list[DataSet]) -> None:
        self._all, self._sets = sets, [data for data in sets if data.grounded]

    def sections(self) -> list[Section]:
        return [self._distances(), self._lengths(), self._shapes(), self._levels()] if self._sets else []

    def _findings(self, say: Callable[[dict[str, Grounded], Grounded], str]) -> list[str]:
        """Return a sentence for each data set. `say` gets the measures with pairs, and the baseline."""

        def finding(data: DataSet) -> str:
            measured = {
                name: found for name, found in data.grounded.items() if found.pairs and name != RANDOM
            }
            return say(measured, data.grounded[RANDOM]) if measured else ""

        return _about_each(self._all, finding)

    def _tables(self, head: list[str], cells: Callable[[str, Grounded], list[Cell | str]]) -> list[Table]:
        """Return a table for each data set. `cells` gives the rest of each measure's row."""

        def table(data: DataSet) -> Table:
            rows = [[name, number(found.pairs), *cells(name, found)] for name, found in data.grounded.items()]
            return Table(["Measure", "Pairs", *head], [rows], _caption(self._all, data))

        return list(map(table, self._sets))

    def _distributions(
        self, label: str, xs: range, shares: Callable[[Grounded], dict[int, float]]
    ) -> list[Curves]:
        """Return a panel of distributions for each data set. Values beyond `xs` count at its ends."""

        def curve(found: Grounded) -> list[float]:
            points = dict.fromkeys(xs, 0.0)
            for value, share in shares(found).items():
                points[min(max(value, xs[0]), xs[-1])] += share
            return list(points.values())

        def panel(data: DataSet) -> Curves:
            series = {name: (xs, curve(found)) for name, found in data.grounded.items() if found.pairs}
            return Curves("lines", _caption(self._all, data), label, "share of pairs", {**series})

        return list(map(panel, self._sets))

    def _distances(self) -> Section:
        def say(measured: dict[str, Grounded], chance: Grounded) -> str:
            means = {name: found.path_length for name, found in measured.items()}
            nearest = lowest({name: mean.value or 0 for name, mean in means.items()})
            best, by_chance = means[nearest[0]], chance.path_length.value
            if round(best.value or 0, 2) >= round(inf if by_chance is None else by_chance, 2):
                return f"No measure leads closer than a random partner, which is {by_chance:.2f} edges away."
            others = lowest({name: found.jiang_conrath.value or 0 for name, found in measured.items()})
            reach = best.high or inf
            close = [name for name, mean in means.items() if name not in nearest and (mean.low or 0) <= reach]
            return (
                f"The first neighbours of {in_words(nearest)} are closest, {best.value:.2f} edges away on "
                f"average, against {number(by_chance, '.2f')} for a random partner. "
                + (f"That interval overlaps with {in_words(close)}. " if close else "")
                + (
                    "Jiang-Conrath agrees."
                    if others == nearest
                    else f"Jiang-Conrath favours {in_words(others)}."
                )
            )

        def panel(data: DataSet, label: str, field: str) -> Bars:
            means = [getattr(found, field) for found in data.grounded.values()]
            return Bars("dots", _caption(self._all, data), label, list(data.grounded), {"": means})

        kinds = {"mean path length": "path_length", "mean Jiang-Conrath distance": "jiang_conrath"}
        rows = [[panel(data, *kind) for data in self._sets] for kind in kinds.items()]
        paired = len(self._sets) > 1
        return Section(
            "Figure 3. Distance in WordNet",
            self._findings(say),
            Plot("figure-3-distances", rows if paired else [rows[0] + rows[1]], same_scale=paired),
            self._tables(
                ["Path length", "Jiang-Conrath distance"],
                lambda _, found: [with_interval(getattr(found, field), ".2f") for field in kinds.values()],
            ),
            "From each term to its first neighbour: the fewest edges up and then down WordNet's hierarchy, "
            "and the difference in information content between the same two senses. Lower is closer.",
            paper.DISTANCES,
        )

    def _lengths(self) -> Section:
        def say(measured: dict[str, Grounded], chance: Grounded) -> str:
            best = highest({name: found.lengths.get(0, 0) for name, found in measured.items()}, 3)
            share, by_chance = measured[best[0]].lengths.get(0, 0), chance.lengths.get(0, 0)
            if round(share, 3) <= round(by_chance, 3):
                return f"No measure has a larger share of length 0 than random partners, at {by_chance:.1%}."
            return (
                f"The share of length 0 is largest for {in_words(best)}: {share:.1%}, against "
                f"{by_chance:.1%} by chance. Two forms of one word account for "
                f"{sum(measured[name].same_base for name in best):,} of those "
                f"{sum(measured[name].relations['synonyms'] for name in best):,} pairs."
            )

        def cells(_: str, found: Grounded) -> list[Cell | str]:
            shares = [number(found.lengths.get(at, 0) if found.pairs else None, ".1%") for at in range(3)]
            return [*shares, f"{found.same_base:,} of {found.relations['synonyms']:,}"]

        label = f"path length (the last point is {_LONGEST} or more)"
        return Section(
            "Figure 4. Path lengths",
            self._findings(say),
            Plot(
                "figure-4-path-lengths",
                [self._distributions(label, range(_LONGEST + 1), lambda found: found.lengths)],
            ),
            self._tables(["Length 0", "Length 1", "Length 2", "One word's forms at length 0"], cells),
            "Length 0 is a synonym or another form of the word, 1 a parent or child, 2 mostly a sibling.",
            paper.LENGTHS,
        )

    def _shapes(self) -> Section:
        def say(measured: dict[str, Grounded], _: Grounded) -> str:
            up, down, *two = (
                sum(found.with_shape(*shape) for found in measured.values()) for shape in shapes
            )
            return (
                f"Over all measures, siblings make up {two[1]:,} of the {sum(two):,} paths of length 2. "
                f"At length 1, {up:,} go up and {down:,} down."
            )

        def panel(data: DataSet, length: int) -> Bars:
            counts = [
                [found.with_shape(*way) for way in _SHAPES[length].values()]
                for found in data.grounded.values()
            ]
            series = {
                name: [
                    Estimate(row[at] / sum(row) if any(row) else None, None, None, row[at]) for row in counts
                ]
                for at, name in enumerate(_SHAPES[length])
            }
            title = ", ".join(filter(None, [_caption(self._all, data), f"length {length}"]))
            return Bars("stacks", title, "", list(data.grounded), {**series}, percent=True)

        def cells(name: str, found: Grounded) -> list[Cell | str]:
            return [
                *(number(found.with_shape(*shape)) for shape in shapes),
                str(paper.SIBLINGS.get(name, "")),
            ]

        shapes = [shape for ways in _SHAPES.values() for shape in ways.values()]
        rows = [[panel(data, length) for data in self._sets] for length in _SHAPES]
        return Section(
            "Figure 5. The direction of short paths",
            self._findings(say),
            Plot("figure-5-directions", rows if len(self._sets) > 1 else [rows[0] + rows[1]]),
            self._tables(_SHAPE_HEADS, cells),
            "Up leads to a more general term, down to a more specific one, and up then down to a sibling.",
            paper.SHAPES,
        )

    def _levels(self) -> Section:
        def say(measured: dict[str, Grounded], _: Grounded) -> str:
            ways = {
                "general": [name for name, found in measured.items() if (found.displacement.low or 0) > 0],
                "specific": [name for name, found in measured.items() if (found.displacement.high or 0) < 0],
            }
            shifts = [
                f"More {way} terms come from {in_words(names)}." for way, names in ways.items() if names
            ]
            return " ".join(shifts) or "No measure clearly leads to more general or more specific terms."

        def cells(name: str, found: Grounded) -> list[Cell | str]:
            in_paper = f"about {paper.DISPLACEMENT[name]}" if name in paper.DISPLACEMENT else ""
            return [with_interval(found.displacement, "+.2f"), in_paper]

        levels = range(-_FARTHEST_LEVEL, _FARTHEST_LEVEL + 1)
        panels = self._distributions(
            "← more specific · more general →", levels, lambda found: found.displacements
        )
        return Section(
            "Figure 6. Level displacement",
            self._findings(say),
            Plot("figure-6-displacement", [panels]),
            self._tables(["Mean displacement", "Paper"], cells),
            "Edges up minus edges down, so a positive number means that the neighbour is more general. "
            "The two outer points include everything beyond them.",
            paper.LEVELS,
        )


def study_page(study: StudyResults) -> Page:
    """Lay out the results as a summary, followed by the paper's tables and figures."""
    sets = study.data_sets
    sections = [_summary(sets), _sizes(sets), _examples(sets)]
    if study.comparison:
        sections += _shared_terms(sets, study.comparison)
    sections += [_overlap(sets), _ranks(sets), _coverage(sets), *_WordNetFigures(sets).sections()]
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
    own_rows = [[data.name, *(number(data.sizes[column]) for column in columns)] for data in sets]
    in_paper = [[name, *map(number, sizes)] for name, sizes in paper.SIZES.items()]
    table = Table(["Data set", *map(str.capitalize, columns)], [own_rows, in_paper])
    return Section("Table 1. Size", _about_each(sets, finding), tables=[table])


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
        return Table(["Term", "Measure", "Most related first"], groups, _caption(sets, data), text_columns=3)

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
    chance = both.overlap_by_chance
    gains = {name: round(value, 2) - round(chance[name], 2) for name, value in both.overlap.items()}
    best = highest(gains)
    agreement = "Under no measure do the two agree more than random lists of the same lengths would."
    if gains[best[0]] > 0:
        agreement = (
            f"The two agree most beyond chance under {in_words(best)}: on {gains[best[0]]:.2f} more terms of "
            "ten than random lists of the same lengths would."
        )
    rows = [[name, f"{value:.2f}", f"{chance[name]:.2f}"] for name, value in both.overlap.items()]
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
        overlaps = {f"{a} and {b}": data.overlap[a][b] for a, b in combinations(data.overlap, 2)}
        most, least = highest(overlaps), lowest(overlaps)
        if most == least:
            return f"Every two measures share {overlaps[most[0]]:.2f} terms of ten."
        alike, apart = (f"{len(tied)} pairs in a tie" if tied[1:] else tied[0] for tied in (most, least))
        return (
            f"The most alike are {alike}, with {overlaps[most[0]]:.2f} terms of ten; "
            f"the least, {apart}, with {overlaps[least[0]]:.2f}."
        )

    rows = [
        [a, b, *(number(data.overlap.get(a, {}).get(b), ".2f") for data in sets), f"{in_paper:.2f}"]
        for (a, b), in_paper in zip(combinations(MEASURES, 2), paper.OVERLAP, strict=True)
    ]
    return Section(
        "Table 3. Overlap between the measures",
        _about_each(sets, finding),
        tables=[Table(["Measure", "With", *(data.name for data in sets), paper.AOL], [rows], text_columns=2)],
        about="How many terms two measures' top tens have in common, as a mean over all terms.",
    )


def _ranks(sets: list[DataSet]) -> Section:
    def finding(data: DataSet) -> str:
        means = {name: ranks.rest.mean_rank for name, ranks in data.ranks.items() if ranks.rest.mean_rank}
        if not means:
            return "Hardly any term has a list."
        frequent, rare = lowest(means, 0), highest(means, 0)
        start, low, high = "From the rarer four fifths of the terms", means[frequent[0]], means[rare[0]]
        if frequent == rare:
            return f"{start}, the mean rank is {low:,.0f} under {in_words(frequent)}."
        return (
            f"{start}, the most frequent ones come from {in_words(frequent)} (mean rank {low:,.0f}) and the "
            f"rarest from {in_words(rare)} ({high:,.0f})."
        )

    def panel(data: DataSet) -> Curves:
        series = {
            name: ([(b.first * b.last) ** 0.5 for b in ranks.bands], [b.mean_rank or 0 for b in ranks.bands])
            for name, ranks in data.ranks.items()
        }
        return Curves(
            "lines", _caption(sets, data), "rank of the term", "mean rank of its top ten", {**series}, True
        )

    def table(data: DataSet) -> Table:
        rows = [
            [name, number(ranks.pairs), number(ranks.top_fifth.mean_rank), number(ranks.rest.mean_rank)]
            for name, ranks in data.ranks.items()
        ]
        head = ["Measure", "Pairs", "Mean rank from the top fifth", "From the rest"]
        return Table(head, [rows], _caption(sets, data))

    drawn = [panel(data) for data in sets if any(ranks.pairs for ranks in data.ranks.values())]
    return Section(
        "Figure 2. How frequent the related terms are",
        _about_each(sets, finding),
        Plot("figure-2-ranks", [drawn]) if drawn else None,
        list(map(table, sets)),
        "The mean frequency rank of a term's top ten, in logarithmic bins of its own rank. A low, flat line "
        "means that a measure offers frequent terms wherever it starts.",
        paper.RANKS,
    )
