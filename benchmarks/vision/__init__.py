"""Image functions beside OpenCV. `case.py` says what a row is, and each group of rows has a module."""
