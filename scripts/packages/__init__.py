"""Runs real packages, unmodified, on their own runtime and under `lanewise exec`."""
