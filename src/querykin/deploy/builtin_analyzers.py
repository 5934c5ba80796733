"""OpenSearch's built-in analysers written out as steps, since no filter can be added to a built-in one."""

from querykin.core.remote import Json

_PLAIN = {"standard": "standard", "simple": "letter", "stop": "letter", "whitespace": "whitespace"}
"""The analysers without a stemmer, and their tokenizers."""
_STEMMERS = {
    **{name: f"light_{name}" for name in ("french", "german", "italian", "portuguese", "spanish")},
    **{
        name: name
        for name in ("danish", "english", "finnish", "hungarian", "norwegian", "russian", "swedish")
    },
}
_ELISIONS = {
    "french": "l m t qu n s j d c jusqu quoiqu lorsqu puisqu",
    "italian": "c l all dall dell nell sull coll pell gl agl dagl degl negl sugl un m t s v d",
}


def written_out(analyzer: Json) -> Json | None:
    """Return the tokenizer and filters of a built-in analyser, or None if they are not known.

    A filter is a name or a definition. Callers check the result against the engine's own analyser.
    """
    kind = analyzer.get("type")
    if analyzer.keys() - {"type", "stopwords"} or kind not in (*_PLAIN, *_STEMMERS):
        return None
    filters: list[str | Json] = []
    if kind == "english":
        filters.append({"type": "stemmer", "language": "possessive_english"})
    if kind in _ELISIONS:
        filters.append({"type": "elision", "articles_case": "true", "articles": _ELISIONS[kind].split()})
    if kind != "whitespace":
        filters.append("lowercase")
    usual = f"_{kind}_" if kind in _STEMMERS else "_english_" if kind == "stop" else None
    if stop_words := analyzer.get("stopwords", usual):
        filters.append({"type": "stop", "stopwords": stop_words})
    if kind == "german":
        filters.append("german_normalization")
    if kind in _STEMMERS:
        filters.append({"type": "stemmer", "language": _STEMMERS[kind]})
    return {"tokenizer": _PLAIN.get(kind, "standard"), "filter": filters}
