from collections import Counter
from importlib.util import find_spec

from benchmarks import nltk_peer
from querykin.text.wordnet.similarity import Grounding
from tests.support import missing


def through_nearest_top(first, second):
    """Two verbs' path through the virtual root, which NLTK instead puts above the farthest ancestor."""
    return sum(min(synset.min_depth() for synset in verbs) + 1 for _, verbs in (first, second))


def test_path_lengths_agree_with_nltk_or_differ_for_a_known_reason(debian_folder, tmp_path):
    if not find_spec("nltk"):
        missing("needs NLTK")
    reader = nltk_peer.open_reader(nltk_peer.stage(tmp_path))
    words, first, second = nltk_peer.sample_pairs(5000)
    lengths = Grounding(words).paths(first, second).length

    def in_nltk(pair):
        return [nltk_peer.senses(reader, words[at]) for at in pair]

    pairs = list(zip(first, second, strict=True))
    differing = [
        (pair, ours)
        for pair, ours in zip(pairs, lengths, strict=True)
        if nltk_peer.path_length(*in_nltk(pair)) != ours
    ]
    rules = reader.MORPHOLOGICAL_SUBSTITUTIONS
    reader.MORPHOLOGICAL_SUBSTITUTIONS = rules | {"n": [rule for rule in rules["n"] if rule != ("ves", "f")]}
    reasons = Counter()
    for pair, ours in differing:
        if nltk_peer.path_length(*in_nltk(pair)) == ours:
            reasons["NLTK reads 'believes' as the plural of 'belief'"] += 1
        else:
            assert ours == through_nearest_top(*in_nltk(pair)), [words[at] for at in pair]
            reasons["NLTK takes the longer way to the verb root"] += 1
    assert len(reasons) == 2
    assert len(differing) <= 25
    assert (lengths >= 0).sum() > 3500
