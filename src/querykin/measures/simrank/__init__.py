"""SimRank (Jeh and Widom 2002), SimRank++ (Antonellis et al. 2008), W- and E-SimRank (Liu 2018), and `walk`.

All five rest on one two-step walk, from a query to an *intermediate node* and back. `methods` holds the entry
points. Data flows through `collapse`, `transitions`, one of the solvers in `exact`, `diffuse` and `approx`,
and `expand`.
"""
