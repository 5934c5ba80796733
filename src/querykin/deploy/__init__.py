"""Putting rules into a running search engine, beside what it already has, and taking them out again."""
