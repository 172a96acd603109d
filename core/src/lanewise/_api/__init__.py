"""The contracts between core and plugins."""
