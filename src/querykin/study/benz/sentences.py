"""Saying which data set a sentence or table is about, where there are two."""

from collections.abc import Callable

from querykin.study.benz.results import DataSet


def about_each(sets: list[DataSet], say: Callable[[DataSet], str]) -> list[str]:
    """Leaves out the data sets of which there is nothing to say."""
    return [f"{data.name}: {text}" if len(sets) > 1 else text for data in sets if (text := say(data))]


def captioned(sets: list[DataSet], data: DataSet) -> str:
    return data.name if len(sets) > 1 else ""
