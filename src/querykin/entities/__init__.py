"""The entities that queries name, which `e-simrank` (Liu 2018) uses as evidence.

`readers` loads an `ontology` from a file, or `derive` builds one from the names that `extract` finds in the
`corpus` of queries and titles. `link` then ties each query to its entities, by way of the `mentions` in it.
"""
