"""What the text means: entities, WordNet, spelling and relations."""
