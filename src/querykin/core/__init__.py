"""Settings, result types, errors and text folding: used by every package, using none."""
