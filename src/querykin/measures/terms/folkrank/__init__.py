"""FolkRank (Hotho et al. 2006), as Benz et al. (2009) use it to relate terms.

With A the graph's adjacency matrix, D its degrees and d the damping, each solver finds the terms' part of y
in (D - d·A)·y = e_t for each source term t. D·y is the expected number of *visits* to each node before the
first restart, so y is visits per unit of degree. Start at `rank`, which chooses among the solvers.
"""
