"""Once per model: the form of each node, its backend, and each backend's own rewrites."""
