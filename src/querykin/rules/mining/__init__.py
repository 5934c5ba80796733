"""Proposing rules while a model is mined."""
