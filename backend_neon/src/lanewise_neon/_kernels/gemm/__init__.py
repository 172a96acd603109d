"""GEMM: matrix multiplications and direct convolutions, with one driver and a format for each type."""
