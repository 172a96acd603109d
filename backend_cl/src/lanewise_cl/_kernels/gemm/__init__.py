"""Matrix multiplication (GEMM), and what convolutions share with it."""
