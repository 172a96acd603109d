"""Operators that pick or rearrange elements."""
