"""Precision and recall against judged pairs, after Liu 2018."""
