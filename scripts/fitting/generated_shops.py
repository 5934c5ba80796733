"""Generated shops whose facts are known.

Real logs have few pairs with overwhelming clicks and no help from the text, either for or against. These
teach the classifier what such clicks prove, so that it can learn a site's own names and tell look-alikes
apart.
"""

import random
from dataclasses import dataclass

import pyarrow as pa

from querykin.text.language import language_named
from scripts.fitting.logs import made_up_word, typo_of

_NUMBERS = {"2": ["ii", "two"], "3": ["iii", "three"], "4": ["iv", "four"]}


@dataclass(frozen=True)
class Shop:
    log: pa.Table
    titles: dict[str, str]
    """By resource."""
    meanings: dict[str, str]
    """Terms with equal values mean the same. Any other term means something else."""
    filler: str


class _Names:
    def __init__(self, rng: random.Random) -> None:
        self.rng, self.used = rng, set()
        self.real = [word for word in language_named("en").frequencies if word.isalpha() and len(word) > 3][
            1500:15000
        ]
        self.real_share = rng.choice([0, 0.5, 1])

    def word(self) -> str:
        while True:
            word = (
                self.rng.choice(self.real) if self.rng.random() < self.real_share else made_up_word(self.rng)
            )
            if word not in self.used and not word.endswith("s"):
                self.used.add(word)
                return word

    def phrase(self) -> str:
        return " ".join(self.word() for _ in range(self.rng.choice([1, 1, 1, 2, 2, 3])))

    def others_for(self, name: str) -> list[str]:
        """Other ways to ask for the same thing."""
        words, rng = name.split(), self.rng
        if words[-1] in _NUMBERS:
            return [f"{words[0]} {number}" for number in _NUMBERS[words[-1]] if rng.random() < 0.7]
        ways = [self.phrase(), self.phrase(), f"{name}s", " ".join([*words[:-1], typo_of(words[-1], rng)])]
        if len(words) > 1:
            ways += ["".join(words), "".join(word[0] for word in words), f"{words[0]} {self.word()}"]
        return rng.sample(ways, rng.randint(0, min(3, len(ways))))

    def rivals(self) -> list[str]:
        """Two different things with names that are alike."""
        word, head, rng = self.word(), self.word(), self.rng
        return rng.choice(
            [
                [f"{word} {number}" for number in rng.sample(sorted(_NUMBERS), 2)],
                [f"{word} {head}", f"{self.word()} {head}"],
                [f"{word} {head}", f"{rng.choice(['un', 'wo', 'pre']) + word} {head}"],
                [f"{word} {head}", f"{word + rng.choice(['less', 'ed', 'er'])} {head}"],
                [word, typo_of(word, rng)],
                [word, f"{word}s"],
                [head, f"{word} {head}"],
            ]
        )


def generated_shop(seed: int) -> Shop:
    rng = random.Random(seed)
    names = _Names(rng)
    goods, rival = [names.phrase() for _ in range(rng.randint(6, 14))], {}
    for _ in range(rng.randint(2, 5)):
        one, other = names.rivals()
        goods += [one, other]
        rival |= {one: other, other: one}
    ways = {good: [good, *(way for way in names.others_for(good) if way not in goods)] for good in goods}
    qualifiers = [names.word() for _ in range(rng.choice([0, 2, 3, 5]))]
    kinds, filler = qualifiers or ["a", "b", "c"], names.word()
    stray, confusion = rng.choice([0, 0.05, 0.15]), rng.choice([0, 0.1, 0.3])

    rows = []
    for user in range(rng.choice([600, 2000, 8000])):
        good, kind = rng.choice(goods), rng.choice(kinds)
        query = rng.choices(ways[good], [1 / place**1.5 for place in range(1, len(ways[good]) + 1)])[0]
        query = f"{kind} {query}" if qualifiers and rng.random() < 0.45 else query
        query = f"{query} {filler}" if seed % 2 and rng.random() < 0.1 else query
        if rng.random() < stray:
            good = rng.choice(goods)
        elif good in rival and rng.random() < confusion:
            good = rival[good]
        rows.append((f"u{user}", query, f"{good}/{kind}"))

    meanings = {}
    for good in goods:
        for way in ways[good]:
            meanings |= {f"{kind} {way}".strip(): f"{kind} {good}" for kind in ("", *qualifiers)}
            # A slip or a plural of one word of a name holds for that word by itself.
            (*start, last), (*own_start, own_last) = good.split(), way.split()
            if start and start == own_start and _is_variant(last, own_last):
                meanings |= {last: last, own_last: last}
    log = pa.table(dict(zip(("user", "query", "resource"), map(list, zip(*rows, strict=True)), strict=True)))
    return Shop(
        log, {f"{good}/{kind}": f"{kind} {good}" for good in goods for kind in kinds}, meanings, filler
    )


def _is_variant(word: str, other: str) -> bool:
    return other in _NUMBERS.get(word, ()) or len(set(word) ^ set(other)) <= 2
