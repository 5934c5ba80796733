"""The rule set as files that search engines load."""
