"""FolkRank (Hotho et al. 2006). Start at `rank.py`, which chooses among the solvers."""
