"""Prepares plans and runs them."""
