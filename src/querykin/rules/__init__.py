"""The rule set, the decisions on it, a writer for each engine, and replay."""
