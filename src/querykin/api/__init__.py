"""The verbs that the library and the command line share."""
