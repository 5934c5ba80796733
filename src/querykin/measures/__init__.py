"""The similarity measures: integer arrays go in and top-k lists come out.

Nothing here reads files or text. docs/algorithms.md gives the equations and a glossary.
"""
