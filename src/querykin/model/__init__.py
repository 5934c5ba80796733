"""The model folder and look-ups in it. Starts without numba or DuckDB."""
