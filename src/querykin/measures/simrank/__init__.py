"""The SimRank family and the walk with restart: one two-step walk, query to stop to query."""
