"""The memory against searches, on honest streams, and what it costs."""
