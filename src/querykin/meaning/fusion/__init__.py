"""`fused` and `vote`: what the log teaches about its own words, and the rankings that rest on it."""
