"""The fitted folder: manifest, checksums, atomic write and load."""
