"""The guard's throughput, latency and memory against mosec and LitServe."""

import scad  # noqa: F401  (turns ONNX Runtime's telemetry off before its first import)
