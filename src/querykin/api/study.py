"""`study`: the tables and figures of Benz et al. 2009 for one model or two."""

import os
from collections.abc import Sequence
from pathlib import Path

from querykin.api.report import Report
from querykin.core.errors import QuerykinError
from querykin.core.progress import Progress
from querykin.lookup.neighbors import unknown_item
from querykin.model.store import Store
from querykin.study.benz.compute import StudiedModel, compare
from querykin.study.benz.page import study_page
from querykin.study.benz.results import MEASURES, StudyResults
from querykin.study.rankings import Rankings, name_of
from querykin.study.report.page import Page
from querykin.text.normalize import fold
from querykin.text.wordnet.database import shipped_wordnet
from querykin.text.wordnet.parser import parse_folder


class Study(StudyResults, Report):
    """What `Model.study` returns: the numbers, and the means to write them as a report."""

    def page(self) -> Page:
        return study_page(self)


def study(
    store: Store,
    other: Store | None = None,
    terms: str | Sequence[str] = (),
    wordnet: str | os.PathLike[str] | None = None,
    quiet: bool = False,
) -> Study:
    """Study one model, or two side by side. `terms` are the examples for Table 2."""
    stores, progress = [store, other] if other else [store], Progress(quiet)
    for each in stores:
        if not each.logsonomy:
            raise QuerykinError(
                f"The study needs terms, and {name_of(each)} has none. {each.lacks(MEASURES[0])}"
            )
    chosen = list(dict.fromkeys(filter(None, map(fold, [terms] if isinstance(terms, str) else terms))))
    for term in chosen:
        if all(each.vocabulary("terms").texts.find(term) is None for each in stores):
            raise unknown_item(store, ["terms"], term)
    names = list(map(name_of, stores))
    if len(set(names)) < len(names):
        names = [f"{name} {number}" for number, name in enumerate(names, 1)]
    with progress.stage("wordnet"):
        database = parse_folder(Path(wordnet)) if wordnet else shipped_wordnet()
    models = [
        StudiedModel(name, Rankings(each, progress), database)
        for name, each in zip(names, stores, strict=True)
    ]
    return Study(
        data_sets=[model.analyse(chosen) for model in models],
        comparison=compare(*models) if other else None,
        wordnet=f"the WordNet in {Path(wordnet).resolve().name}" if wordnet else "WordNet 3.0",
    )
