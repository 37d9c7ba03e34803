"""HTTP: ports, connections, one request's exchange, and the routes of `scad serve`."""
