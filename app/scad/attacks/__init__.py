"""The published robustness tests: one search, and a generator of candidates for each recipe."""
