"""Fitting the models that querykin ships. docs/development.md says how to run these."""
