"""Graphs as users build them."""
