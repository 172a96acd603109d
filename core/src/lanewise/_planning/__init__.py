"""Once per set of shapes: a plan, with its kernels, its packed weights and a place for every tensor."""
