"""The analyses of Benz et al. 2009 in `benz` and Liu 2018 in `evaluation`, and their reports."""
