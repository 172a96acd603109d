"""Once per set of shapes: concrete nodes, and a place in memory for every tensor."""
