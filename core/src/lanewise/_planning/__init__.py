"""Once for each template or fixed shape: a plan, with its kernels, packed weights and tensors' places."""
