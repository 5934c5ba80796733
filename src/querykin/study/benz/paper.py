"""What Benz et al. 2009 found, to show beside a user's own results."""

AOL, DELICIOUS = "AOL (paper)", "del.icio.us (paper)"

SIZES = {
    AOL: (10_000, 463_380, 1_284_724, 26_227_550),
    DELICIOUS: (10_000, 476_378, 12_660_470, 101_491_722),
}
OVERLAP = (5.91, 0.88, 1.93, 2.28, 1.10, 2.25, 2.16, 1.50, 0.71, 1.11)
"""For each combination of two `MEASURES`, in their order."""
COVERAGE = {
    AOL: {100: 0.95, 500: 0.96, 1000: 0.94, 5000: 0.88, 10_000: 0.81},
    DELICIOUS: {100: 0.82, 500: 0.80, 1000: 0.79, 5000: 0.69, 10_000: 0.61},
}
SIBLINGS = {
    "cooccurrence": 279,
    "folkrank": 257,
    "tag-context": 424,
    "resource-context": 367,
    "user-context": 200,
}
DISPLACEMENT = {
    "cooccurrence": 0.55,
    "folkrank": 0.55,
    "tag-context": 0,
    "resource-context": 0,
    "user-context": 0,
}

EXAMPLES = (
    "For “guitar” (rank 399), co-occurrence, FolkRank and resource context gave “tabs” first, tag context "
    "“banjo” and user context “chords”. Co-occurrence rebuilt compounds; "
    "tag context found synonyms and siblings."
)
SHARED = (
    "AOL and del.icio.us shared 4,451 terms, 92% of them dictionary words. Their ranks agreed only for about "
    "the top 1,000."
)
OVERLAP_BETWEEN = "From 0.5 to 2.3 terms of ten, between AOL and del.icio.us."
RANKS = (
    "Co-occurrence picked frequent terms whatever the start. Tag context took AOL's top fifth to a mean rank "
    "of about 3,500 of 10,000. FolkRank was spiky."
)
DISTANCES = (
    "Tag and resource context were closest and random partners farthest, by both distances. On AOL, resource "
    "context lost the lead that it had on del.icio.us, and co-occurrence was distant."
)
LENGTHS = (
    "Tag and resource context peaked at 0. Length 1 was rare for all measures. Co-occurrence led at long "
    "lengths such as 6."
)
SHAPES = "Siblings dominated length 2. At length 1 slightly more paths went up, except for user context."
LEVELS = "Co-occurrence and FolkRank led to more general terms; the three context measures stayed level."
