"""Figures 3 to 6 of the study's page, for the data sets that WordNet covers."""

from collections.abc import Callable
from math import inf

from querykin.study.benz import paper
from querykin.study.benz.results import RANDOM, DataSet, Grounded
from querykin.study.benz.sentences import about_each, captioned
from querykin.study.intervals import Estimate
from querykin.study.report.page import (
    Bars,
    Cell,
    Curves,
    Plot,
    Section,
    Table,
    in_words,
    number,
    with_interval,
)

_LONGEST = 20
_FARTHEST_LEVEL = 6
_SHAPES = {1: {"up": (1, 0), "down": (0, 1)}, 2: {"up": (2, 0), "siblings": (1, 1), "down": (0, 2)}}
_SHAPE_HEADS = ["Up", "Down", "Two up", "Siblings", "Two down", "Siblings (paper)"]


class Figures:
    def __init__(self, sets: list[DataSet]) -> None:
        self._all, self._sets = sets, [data for data in sets if data.grounded]

    def sections(self) -> list[Section]:
        return [self._distances(), self._lengths(), self._shapes(), self._levels()] if self._sets else []

    def _findings(self, say: Callable[[dict[str, Grounded], Grounded], str]) -> list[str]:
        """`say` gets the measures that have any pairs, and the random baseline."""

        def finding(data: DataSet) -> str:
            measured = {
                name: found for name, found in data.grounded.items() if found.pairs and name != RANDOM
            }
            return say(measured, data.grounded[RANDOM]) if measured else ""

        return about_each(self._all, finding)

    def _tables(self, head: list[str], cells: Callable[[str, Grounded], list[Cell | str]]) -> list[Table]:
        def table(data: DataSet) -> Table:
            rows = [[name, number(found.pairs), *cells(name, found)] for name, found in data.grounded.items()]
            return Table(["Measure", "Pairs", *head], [rows], captioned(self._all, data))

        return list(map(table, self._sets))

    def _spread(self, label: str, xs: range, shares: Callable[[Grounded], dict[int, float]]) -> list[Curves]:
        def curve(found: Grounded) -> list[float]:
            points = dict.fromkeys(xs, 0.0)
            for value, share in shares(found).items():
                points[min(max(value, xs[0]), xs[-1])] += share
            return list(points.values())

        def panel(data: DataSet) -> Curves:
            series = {name: (xs, curve(found)) for name, found in data.grounded.items() if found.pairs}
            return Curves("lines", captioned(self._all, data), label, "share of pairs", {**series})

        return list(map(panel, self._sets))

    def _distances(self) -> Section:
        def say(measured: dict[str, Grounded], chance: Grounded) -> str:
            means = {name: found.path_length for name, found in measured.items()}
            nearest = min(means, key=lambda name: means[name].value or 0)
            other = min(measured, key=lambda name: measured[name].jiang_conrath.value or 0)
            reach = means[nearest].high or inf
            close = [name for name, mean in means.items() if name != nearest and (mean.low or 0) <= reach]
            return (
                f"The first neighbours of {nearest} are closest, {means[nearest].value:.2f} edges away on "
                f"average, against {number(chance.path_length.value, '.2f')} for a random partner. "
                + (f"Its interval overlaps with {in_words(close)}. " if close else "")
                + f"Jiang-Conrath distance {'agrees' if other == nearest else f'puts {other} first'}."
            )

        def panel(data: DataSet, label: str, field: str) -> Bars:
            means = [getattr(found, field) for found in data.grounded.values()]
            return Bars("dots", captioned(self._all, data), label, list(data.grounded), {"": means})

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
            name = max(measured, key=lambda name: measured[name].lengths.get(0, 0))
            found = measured[name]
            if not found.relations["synonyms"]:
                return "No measure gives a path of length 0, which would be a synonym."
            return (
                f"The share of length 0 is largest for {name}: {found.lengths[0]:.1%}, against "
                f"{chance.lengths.get(0, 0):.1%} by chance. Two forms of one word account for "
                f"{found.same_base:,} of those {found.relations['synonyms']:,} pairs."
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
                [self._spread(label, range(_LONGEST + 1), lambda found: found.lengths)],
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
            title = ", ".join(filter(None, [captioned(self._all, data), f"length {length}"]))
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
            theirs = f"about {paper.DISPLACEMENT[name]}" if name in paper.DISPLACEMENT else ""
            return [with_interval(found.displacement, "+.2f"), theirs]

        levels = range(-_FARTHEST_LEVEL, _FARTHEST_LEVEL + 1)
        panels = self._spread("← more specific · more general →", levels, lambda found: found.displacements)
        return Section(
            "Figure 6. Level displacement",
            self._findings(say),
            Plot("figure-6-displacement", [panels]),
            self._tables(["Mean displacement", "Paper"], cells),
            "Edges up minus edges down, so a positive number means that the neighbour is more general. "
            "The two outer points include everything beyond them.",
            paper.LEVELS,
        )
