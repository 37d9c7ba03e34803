"""The offline job and all learning. `job.py` reads from top to bottom."""
