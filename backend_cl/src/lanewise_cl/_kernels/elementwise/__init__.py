"""Operators whose result at each position depends on that position alone."""
