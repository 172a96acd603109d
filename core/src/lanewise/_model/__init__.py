"""Compiling, and the model that results."""
