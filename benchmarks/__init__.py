"""Lanewise beside its peers. `python -m benchmarks --help` says how to run them."""

import os
import sys

# The peers phone home unless told not to, and NumPy's idle BLAS threads would spin beside ours.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1", OPENBLAS_NUM_THREADS="1")
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
