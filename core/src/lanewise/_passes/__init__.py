"""Rewrites of programs."""
