"""Write the generated log and catalogue that `querykin demo` mines. The shop and its brands do not exist.

python scripts/make_demo_log.py [FOLDER]
"""

import csv
import gzip
import io
import random
import sys
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

FOLDER = Path(__file__).resolve().parent.parent / "src" / "querykin" / "api" / "demo_data"
SHOPPERS = 6000
OPENING = datetime(2026, 3, 1)


@dataclass(frozen=True)
class Shelf:
    """One thing that shoppers want. Names and titles come most popular first."""

    department: str
    names: list[str]
    titles: list[str]
    qualifiers: list[str]
    """Each narrows the wish to the titles that contain it."""


def shelf(department: str, names: str, titles: str, qualifiers: str = "") -> Shelf:
    return Shelf(department, names.split(", "), titles.split(", "), qualifiers.split())


SHELVES = [
    shelf("Seating", "sofa, couch, sofas, settee, couches",
          "Harlow Grey Sofa, Harlow Leather Sofa, Nordvik Corner Sofa, Nordvik Grey Velvet Sofa",
          "grey leather corner velvet"),
    shelf("Seating", "sofa bed, sleeper sofa, futon, sofabed",
          "Harlow Double Sofa Bed, Nordvik Single Sofa Bed", "double single"),
    shelf("Seating", "armchair, arm chair, lounge chair",
          "Harlow Leather Armchair, Nordvik Velvet Armchair", "leather velvet"),
    shelf("Storage", "tv stand, media console, tv unit, television stand",
          "Nordvik Oak TV Stand, Nordvik White TV Stand, Harlow Corner TV Stand", "oak white corner"),
    shelf("Storage", "bookcase, bookshelf, book case, bookshelves",
          "Nordvik Oak Bookcase, Nordvik White Bookcase, Harlow Narrow Bookcase", "oak white narrow"),
    shelf("Storage", "nightstand, bedside table, night stand",
          "Nordvik Oak Nightstand, Harlow White Nightstand", "oak white"),
    shelf("Kitchen", "fridge, refrigerator, fridges",
          "Polara Mini Refrigerator, Polara Steel Refrigerator, Polara Retro Refrigerator",
          "mini steel retro"),
    shelf("Kitchen", "trash can, garbage can, waste bin",
          "Tidewell Steel Trash Can, Tidewell Pedal Trash Can", "steel pedal"),
    shelf("Kitchen", "frying pan, skillet, frypan",
          "Tidewell Nonstick Frying Pan, Tidewell Copper Frying Pan", "nonstick copper"),
    shelf("Screens", "tv, television, tvs",
          "Lumeo OLED Television, Lumeo 4K Television, Lumeo Portable Television", "oled 4k portable"),
    shelf("Screens", "computer monitor, monitor, pc monitor, computer screen",
          "Lumeo Curved Computer Monitor, Lumeo 4K Computer Monitor", "curved 4k"),
    shelf("Nursery", "baby monitor, monitor, baby cam, baby camera",
          "Nestling Video Baby Monitor, Nestling Audio Baby Monitor", "video audio"),
    shelf("Nursery", "stroller, pushchair, buggy, strollers",
          "Nestling Folding Stroller, Nestling Twin Stroller", "folding twin"),
    shelf("Nursery", "crib, cot, baby crib",
          "Nestling Travel Crib, Nestling Wooden Crib", "travel wooden"),
    shelf("Audio", "voltix x200, x200, voltix x 200, voltix x200 headphones",
          "Voltix X200 Headphones Black, Voltix X200 Headphones Silver", "black silver"),
    shelf("Audio", "voltix x300, x300, voltix x 300, voltix x300 headphones",
          "Voltix X300 Headphones Black, Voltix X300 Headphones Silver", "black silver"),
    shelf("Audio", "earbuds, earphones, ear buds",
          "Voltix Wireless Earbuds, Voltix Wired Earbuds", "wireless wired"),
    shelf("Climate", "air conditioner, ac, aircon, air conditioning",
          "Polara Portable Air Conditioner, Polara Window Air Conditioner", "portable window"),
    shelf("Climate", "fan, fans, cooling fan", "Polara Tower Fan, Polara Desk Fan", "tower desk"),
    shelf("Cleaning", "vacuum, vacuum cleaner, vac",
          "Tidewell Cordless Vacuum, Tidewell Robot Vacuum", "cordless robot"),
]  # fmt: skip

TYPOS = {
    "couch": "coutch",
    "sofa": "soffa",
    "refrigerator": "refridgerator",
    "fridge": "frige",
    "vacuum": "vaccum",
    "voltix": "voltex",
    "stroller": "stroler",
    "monitor": "moniter",
}
FILLER = ["cheap {}", "{} sale", "best {}"]
SKUS = {title: f"P{1001 + n}" for n, title in enumerate(title for s in SHELVES for title in s.titles)}


def favour_first(rng: random.Random, options: list[str]) -> str:
    return rng.choices(options, [1 / (place + 1) for place in range(len(options))])[0]


def visit(rng: random.Random) -> list[tuple[str, str]]:
    """One shopper's searches as (query, sku); the sku is empty where nothing was clicked."""
    wish = rng.choices(SHELVES, [1 / (place + 8) for place in range(len(SHELVES))])[0]
    pattern, wanted = "{}", wish.titles
    if rng.random() < 0.35:
        qualifier = rng.choice(wish.qualifiers)
        pattern, wanted = qualifier + " {}", [t for t in wish.titles if qualifier in t.lower().split()]
    elif rng.random() < 0.15:
        pattern = rng.choice(FILLER)
    query = meant = pattern.format(favour_first(rng, wish.names))
    if rng.random() < 0.12:
        query = " ".join(TYPOS.get(word, word) for word in meant.split())
    searches = []
    if rng.random() < (0.1 if query == meant else 0.5):
        searches.append((query, ""))
        query = pattern.format(wish.names[0]) if query == meant else meant
    nearby = [title for other in SHELVES if other.department == wish.department for title in other.titles]
    for _ in range(rng.choice([1, 1, 1, 2])):
        title = rng.choice(nearby) if rng.random() < 0.1 else favour_first(rng, wanted)
        searches.append((query.capitalize() if rng.random() < 0.2 else query, SKUS[title]))
    return searches


def as_csv(rows: list[tuple[object, ...]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def main(folder: Path) -> None:
    rng, clicks = random.Random(1), []
    for shopper in range(1, SHOPPERS + 1):
        time = OPENING + timedelta(seconds=rng.randrange(30 * 86_400))
        for query, sku in visit(rng):
            time += timedelta(seconds=rng.randrange(5, 60))
            clicks.append((time, f"u{shopper}", query, sku))
    products = [(SKUS[t], t, t.split()[0], s.department) for s in SHELVES for t in s.titles]
    folder.mkdir(parents=True, exist_ok=True)
    log = as_csv([("time", "user", "query", "sku"), *sorted(clicks)])
    (folder / "generated-clicks.csv.gz").write_bytes(gzip.compress(log, mtime=0))
    (folder / "generated-catalog.csv").write_bytes(as_csv([("sku", "title", "brand", "category"), *products]))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else FOLDER)
