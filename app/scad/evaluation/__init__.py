"""Measures the guard and the published baselines on honest texts and attacks."""
