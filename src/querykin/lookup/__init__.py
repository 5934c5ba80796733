"""Answering from a stored model: neighbours, rewrites, explanations and the overview."""
