"""The table of searches and clicks as integers: the click graph and the logsonomy."""
