"""Attention as one kernel, which never stores its scores."""
