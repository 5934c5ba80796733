"""WordNet 3.0, shipped as one derived file, and what it says about pairs of words. Needs numpy alone."""
