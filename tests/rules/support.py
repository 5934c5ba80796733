"""A small shop whose titles and searches are awkward on purpose."""

from pathlib import Path

import querykin
from querykin.rules.export.formats import FORMATS, prepare
from querykin.rules.imports import read_decisions
from querykin.rules.rule import Decision, Link
from tests.support import log_of, write_csv

OWN_FILES = sorted((Path(__file__).parent / "synonyms").glob("*.txt"))
"""Synonym files in the styles of real sites."""

AWKWARD_PAIRS = [
    ("c++", "cpp"),
    ("c#", "csharp"),
    ("&", "and"),
    (".net", "dotnet"),
    ("vitamin a", "retinol"),
    ("lord of the rings", "lotr"),
    ("bolts, nuts", "fasteners"),
    ("arrow => right", "pointer"),
    ("#hashtag", "octothorpe"),
    ('"quoted" words', "citation"),
    ('55" screen', "big display"),
    ("back\\slash", "reverse solidus"),
    ("🛋", "divan"),
    ("pizza 🍕", "flatbread"),
    ("×", "times"),
    ("沙发", "settee"),
    ("ソファ", "長椅子"),
    ("소파", "lounger"),
    ("โซฟา", "chesterfield"),
    ("crème brûlée", "burnt cream"),
    ("x-ray", "radiograph"),
    ("16:9", "widescreen"),
    ("field:value", "facet"),
    ("$1 deals", "bargains"),
    ("@home", "domestic"),
    ("wild*card", "joker"),
    ("=1+1", "formula"),
    ("men's", "gents"),
    ("u.s.a", "america"),
    ("one two three four", "quartet"),
    ("___", "blank"),
    ("(nothing)", "void"),
]

PRODUCTS = {
    "p1": "Galaxy Raiders II",
    "p2": "Galaxy Raiders II Collector's Edition",
    "p3": "Harbor Tycoon",
    "p4": "Moonlight Rally 4",
    "p5": "Spider-Queen",
    "p6": "Turbo Street Racing",
    "p7": "Wizard School",
    "p8": "Orchard Keeper",
    "p9": "Deep Diver",
    "p10": "Castle Builder",
    "p11": "Unplayed Zephyrion Boxset",
}
_PLAIN = {product: title.lower() for product, title in PRODUCTS.items() if product not in ("p2", "p11")}
SEARCHES = [
    *((query, product, 30) for product, query in _PLAIN.items()),
    *((f"{query} gamebox", product, 5) for product, query in _PLAIN.items()),
    ("galaxy raiders 2", "p1", 9),
    ("raiders collectors edition", "p2", 6),
    ("harbor tycon", "p3", 8),
    ("moon light rally", "p4", 7),
    ("spiderqueen", "p5", 6),
    ("tsr", "p6", 12),
    ("rally 4", "p4", 25),
    ("wizards school", "p7", 5),
    ("orchard keepr", "p8", 2),
    ("gamebox", "p9", 3),
    ("warranty", None, 9),
]


def log_from(searches):
    rows = [(f"{query}-{n}", query, product) for query, product, users in searches for n in range(users)]
    return log_of("user query resource", rows)


def mine_shop(folder, searches=SEARCHES, name="model", **options):
    catalog = write_csv(folder / "catalog.csv", "id title", PRODUCTS.items())
    return querykin.mine(log_from(searches), folder / name, quiet=True, **{"catalog": catalog} | options)


def mine_awkward(folder):
    """A review in which every awkward pair is mined as far as it can be, and accepted."""
    searches = [
        (f"{term} {context}".strip(), f"product-{n}-{context}", 5)
        for n, pair in enumerate(AWKWARD_PAIRS)
        for term in pair
        for context in ("", "red", "large", "used")
    ]
    review = querykin.mine(log_from(searches), folder / "awkward", quiet=True).review(
        folder / "awkward.jsonl"
    )
    review.file.record(Decision("accept", link) for link in awkward_links())
    return review


def import_file(review, path, **options):
    review.file.record(read_decisions(path, review.file.read(), **options)[0])
    return review


def awkward_links():
    return [Link.of(*pair, ("both", "one-way")[n % 2]) for n, pair in enumerate(AWKWARD_PAIRS)]


def written(to, rules, own=(), **options):
    """The file for some mined rules and some of a team's own, and the reason for each one left out."""
    mined, own = ([Link.parse(r) if isinstance(r, str) else r for r in each] for each in (rules, own))
    batch = prepare(to, mined + own, set(own), **options)
    return FORMATS[to].write(batch), {str(link): reason for link, reason in batch.left_out}
