"""The spellings of NumPy and PyTorch."""

from lanewise.ops import _derived as ops

matmul = ops.mat_mul
"""Another name for `mat_mul`."""
argmax = ops.arg_max
"""Another name for `arg_max`."""
argmin = ops.arg_min
"""Another name for `arg_min`."""
cumsum = ops.cum_sum
"""Another name for `cum_sum`."""
nonzero = ops.non_zero
"""Another name for `non_zero`."""
topk = ops.top_k
"""Another name for `top_k`."""
prelu = ops.p_relu
"""Another name for `p_relu`."""
