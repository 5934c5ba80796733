"""Evaluation against judged pairs, WordNet grounding and their reports."""
