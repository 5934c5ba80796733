"""Pages of tables and plots, for the study and the evaluation alike."""
