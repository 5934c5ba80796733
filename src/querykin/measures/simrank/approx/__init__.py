"""The approximate solver, for components that are too large for a dense matrix of scores.

With G = R·P and c the decay of both steps, the scores of the intermediate nodes are

    S = Σ_t cᵗ·Gᵗ·E·(Gᵗ)ᵀ ≈ Σ_j f_j(G)·E·f_j(G)ᵀ

where E holds the diagonal correction. `polynomials` fits the four f_j, and `series` computes f_j(G) with
pruning. `diagonal_correction` solves for E, and `pruning_corrections` restores what pruning lost. `factorize`
turns a score into the dot product of two sparse rows, and `search` finds the top k through `inverted_index`.
"""
