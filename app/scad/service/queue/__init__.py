"""Whose texts are scored next, and on which thread or process. It knows no HTTP."""
