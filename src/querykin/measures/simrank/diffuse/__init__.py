"""W-SimRank for a large component in which most queries have many resources, as in a busy shop.

There a walker spreads over thousands of queries in one step, so no row can be pruned, and W is too large to
hold. With M the step and D the diagonal correction, the scores are split by when two walkers meet:

    S = C·M·D·Mᵀ + Σ_{t ≥ 2} Cᵗ·Mᵗ·D·(Mᵗ)ᵀ

The first step makes most of a score and decides the order, so it is summed from the clicks for each source's
best candidates. The later steps are smooth, and become a dot product of two dense rows.

`graph` prepares a component, with the help of `later_steps`, and `search` ranks it.
"""
