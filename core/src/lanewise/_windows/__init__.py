"""Execution windows, access windows and padding. Axes are in NumPy's order: y and x are the last two."""
