"""Text: normalising, tokenising, spelling, languages and WordNet."""
