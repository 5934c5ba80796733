"""The study of Benz et al. 2009: what kind of relatedness each term measure finds."""
