"""The published detectors that the guard is compared with."""
