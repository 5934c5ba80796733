"""Spark as the engine for the log's tables and as the workers for measures. No rule or measure lives here."""
