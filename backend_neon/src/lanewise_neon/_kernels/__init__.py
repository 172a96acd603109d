"""The Python side of each kernel: what it supports, its algorithm, its packed weights and its parameters."""
