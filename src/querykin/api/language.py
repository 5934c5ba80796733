"""Choosing the language and the encoder with which `mine` learns its lexicon."""

import os

from querykin.core.errors import QuerykinError
from querykin.core.grouping import top_k
from querykin.core.progress import Progress
from querykin.core.settings import Settings
from querykin.graphs.structures import Vocabulary
from querykin.text.encoder import DEFAULT_ENCODER, Encoder
from querykin.text.language import Language, detect_language, language_named

ENCODER_VARIABLE = "QUERYKIN_ENCODER"
_QUERIES_READ = 3000
_NO_SEGMENTER = "Splitting {code} into words needs the cjk extra: install querykin[cjk]."


def named_language(settings: Settings) -> Language | None:
    """Return the language that the user asked for, if any."""
    language = language_named(settings.language) if settings.language else None
    if language and language.lacks_segmenter:
        raise QuerykinError(_NO_SEGMENTER.format(code=language.code))
    return language


def language_of(queries: Vocabulary, progress: Progress) -> Language:
    """Return the language of a log's busiest queries."""
    busiest = queries.texts.arrow().take(top_k(queries.frequency + 1, _QUERIES_READ)).to_pylist()
    language = detect_language(list(dict.fromkeys(" ".join(busiest).split())))
    if language.lacks_segmenter:
        progress.note(f"{_NO_SEGMENTER.format(code=language.code)} Without it, queries are compared whole.")
    return language


def _encoder_name(settings: Settings) -> str | None:
    return settings.encoder or os.environ.get(ENCODER_VARIABLE)


def named_encoder(settings: Settings) -> Encoder | None:
    """Return the encoder that the user asked for, if any. It is an error if that cannot be had."""
    name = _encoder_name(settings)
    return Encoder(name) if name and name != "none" else None


def default_encoder(settings: Settings, language: Language, progress: Progress) -> Encoder | None:
    """Return the usual encoder, or None if the user chose otherwise or it cannot be used."""
    if _encoder_name(settings):
        return None
    if language.code != "en":
        progress.note(
            f"The log's language is {language.code}, so the English encoder is not used. "
            "--encoder names another."
        )
        return None
    try:
        return Encoder(DEFAULT_ENCODER)
    except QuerykinError as error:
        progress.note(f"{error} Mining goes on without it.")
        return None
