"""Pairing the words that are left by their look, where the log has taught nothing about them."""

import numpy as np

from querykin.core.arrays import Longs
from querykin.core.jit import helper, kernel
from querykin.meaning.fusion import forms
from querykin.meaning.fusion.comparison import Pairing, Pairs, WordFacts, run_of, span_of
from querykin.meaning.fusion.forms import Alphabet, bit_count, form_of
from querykin.meaning.fusion.structures import LONGEST_PHRASE


@kernel
def pair_lookalikes(facts: WordFacts, pairs: Pairs, tried: Longs, pairing: Pairing, scratch: Longs) -> None:
    """Try one unpaired word against a run of unpaired words, either way round."""
    alphabet, unpaired = facts.alphabet, pairing.unpaired
    for pair in tried:
        for side in range(2):
            own, far = pairs.words[span_of(pairs, pair, side)], pairs.words[span_of(pairs, pair, 1 - side)]
            for place in range(len(own)):
                for start in range(len(far) if unpaired[pair, side] >> place & 1 else 0):
                    word, end, sketch = own[place], start, np.uint64(0)
                    while unpaired[pair, 1 - side] >> end & unpaired[pair, side] >> place & 1:
                        sketch |= alphabet.pairs[far[end]]
                        end += 1
                        if end > start + LONGEST_PHRASE or (side and end == start + 1):
                            continue
                        if not _may_resemble(alphabet, word, far[start], sketch):
                            continue
                        form, edits = form_of(alphabet, own[place : place + 1], far[start:end], scratch)
                        if form == forms.UNLIKE or (end > start + 1 and edits > 1):
                            continue
                        unpaired[pair, side] &= ~(1 << place)
                        unpaired[pair, 1 - side] &= ~run_of(start, end - start)
                        letters = alphabet.offsets[word + 1] - alphabet.offsets[word]
                        real = (
                            form >= forms.TYPO and facts.established[word] and facts.established[far[start]]
                        )
                        shortened = form >= forms.INITIALS
                        pairing.kind[pair] = max(pairing.kind[pair], forms.KIND_OF_FORM[form])
                        pairing.guessed[pair] += max(0.2, 2 * edits / letters) + 0.3 * shortened + real
                        pairing.risky[pair] |= real or shortened or 4 * edits > letters


@helper
def _may_resemble(alphabet: Alphabet, word: int, first: int, sketch: np.uint64) -> bool:
    """Abbreviations keep the first letter, and typos most pairs of letters."""
    if alphabet.letters[alphabet.offsets[word]] == alphabet.letters[alphabet.offsets[first]]:
        return True
    if alphabet.values[word] >= 0:
        return bool(alphabet.values[first] >= 0)
    return 2 * bit_count(alphabet.pairs[word] & sketch) >= bit_count(alphabet.pairs[word] | sketch) - 3
