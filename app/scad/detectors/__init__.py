"""Detectors: frozen state and NumPy scoring. `scad.fitting` learns the state."""
