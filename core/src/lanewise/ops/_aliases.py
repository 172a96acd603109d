"""The spellings of NumPy and PyTorch."""

from lanewise.ops import _derived as ops

matmul = ops.mat_mul
argmax = ops.arg_max
argmin = ops.arg_min
cumsum = ops.cum_sum
nonzero = ops.non_zero
topk = ops.top_k
prelu = ops.p_relu
