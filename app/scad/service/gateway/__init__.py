"""`scad gateway`: a reverse proxy that checks texts on their way to an existing API."""
