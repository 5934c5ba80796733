"""Query measures that look one step away: at shared resources, or at what was typed next.

`methods` holds the entry points, `index` builds the inverted index and `search` finds the exact top k in it.
"""
