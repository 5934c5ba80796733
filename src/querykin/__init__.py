"""Learn from click logs and tags which queries and words mean the same."""

__version__ = "0.1.0"
