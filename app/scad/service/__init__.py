"""The HTTP service: `scad serve` and `scad gateway`."""
