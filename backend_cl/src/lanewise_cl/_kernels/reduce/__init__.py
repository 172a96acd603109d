"""Reductions, and the operators that normalise by one."""
