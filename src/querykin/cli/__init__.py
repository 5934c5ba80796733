"""The command line: a thin layer over `querykin.api`."""
