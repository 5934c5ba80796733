"""The HTTP API and the page: a thin layer over `querykin.api`."""
