"""Every operator as a function: on a graph's values it adds a node, and on arrays alone it runs at once.

Names are ONNX's, in snake case. Inputs are positional or keyword, and attributes are keyword-only.
"""

# fmt: off
# isort: off
from lanewise.ops._activation import (
    celu, clip, elu, gelu, hard_sigmoid, hard_swish, leaky_relu, mish, p_relu, relu, selu, shrink, sigmoid,
    softplus, softsign, swish, thresholded_relu,
)
from lanewise.ops._control import if_, loop, scan
from lanewise.ops._convolution import (
    average_pool, conv, conv_transpose, global_average_pool, global_lp_pool, global_max_pool, lp_pool,
    max_pool, max_pool_with_indices, max_unpool,
)
from lanewise.ops._elementwise import (
    abs, acos, acosh, add, and_, asin, asinh, atan, atanh, bit_cast, bit_shift, bitwise_and, bitwise_not,
    bitwise_or, bitwise_xor, cast, ceil, cos, cosh, div, equal, erf, exp, expm1, floor, greater,
    greater_or_equal, is_inf, is_nan, less, less_or_equal, log, log1p, max, mean, min, mod, mul, neg, not_,
    or_, pow, reciprocal, round, sign, sin, sinh, sqrt, sub, sum, tan, tanh, where, xor,
)
from lanewise.ops._indexing import (
    compress, eye_like, gather, gather_elements, gather_nd, non_zero, one_hot, reverse_sequence,
    scatter_elements, scatter_nd, tensor_scatter, top_k, trilu, unique,
)
from lanewise.ops._layers import batch_to_space, channel_shuffle, flip, space_to_batch, stack
from lanewise.ops._matrix import attention, attention_with_cache, det, einsum, gemm, mat_mul, rotary_embedding
from lanewise.ops._normalize import (
    batch_normalization, group_normalization, hardmax, instance_normalization, layer_normalization,
    log_softmax, lp_normalization, lrn, rms_normalization, softmax, training_batch_normalization,
)
from lanewise.ops._quantize import (
    conv_integer, dequantize, dequantize_linear, dynamic_quantize_linear, mat_mul_integer, q_linear_conv,
    q_linear_mat_mul, quantize, quantize_linear,
)
from lanewise.ops._random import (
    bernoulli, dropout, multinomial, random_normal, random_normal_like, random_uniform, random_uniform_like,
)
from lanewise.ops._recurrent import gru, lstm, rnn
from lanewise.ops._reduce import (
    arg_max, arg_min, cum_prod, cum_sum, reduce_l1, reduce_l2, reduce_log_sum, reduce_log_sum_exp, reduce_max,
    reduce_mean, reduce_min, reduce_prod, reduce_sum, reduce_sum_square,
)
from lanewise.ops._sampling import (
    affine_grid, deform_conv, detection_post_process, grid_sample, max_roi_pool, non_max_suppression, resize,
    roi_align,
)
from lanewise.ops._shape import (
    col2im, concat, constant_of_shape, depth_to_space, expand, flatten, identity, pad, range, reshape, shape,
    size, slice, space_to_depth, split, squeeze, tile, transpose, unsqueeze,
)
from lanewise.ops._spectral import blackman_window, dft, hamming_window, hann_window, mel_weight_matrix, stft

# The spellings of NumPy and PyTorch.
matmul = mat_mul
argmax = arg_max
argmin = arg_min
cumsum = cum_sum
nonzero = non_zero
topk = top_k
prelu = p_relu

__all__ = [
    "abs", "acos", "acosh", "add", "affine_grid", "and_", "arg_max", "arg_min", "argmax", "argmin", "asin",
    "asinh", "atan", "atanh", "attention", "attention_with_cache", "average_pool", "batch_normalization",
    "batch_to_space", "bernoulli", "bit_cast", "bit_shift", "bitwise_and", "bitwise_not", "bitwise_or",
    "bitwise_xor", "blackman_window", "cast", "ceil", "celu", "channel_shuffle", "clip", "col2im", "compress",
    "concat", "constant_of_shape", "conv", "conv_integer", "conv_transpose", "cos", "cosh", "cum_prod",
    "cum_sum", "cumsum", "deform_conv", "depth_to_space", "dequantize", "dequantize_linear", "det",
    "detection_post_process", "dft", "div", "dropout", "dynamic_quantize_linear", "einsum", "elu", "equal",
    "erf", "exp", "expand", "expm1", "eye_like", "flatten", "flip", "floor", "gather", "gather_elements",
    "gather_nd", "gelu", "gemm", "global_average_pool", "global_lp_pool", "global_max_pool", "greater",
    "greater_or_equal", "grid_sample", "group_normalization", "gru", "hamming_window", "hann_window",
    "hard_sigmoid", "hard_swish", "hardmax", "identity", "if_", "instance_normalization", "is_inf", "is_nan",
    "layer_normalization", "leaky_relu", "less", "less_or_equal", "log", "log1p", "log_softmax", "loop",
    "lp_normalization", "lp_pool", "lrn", "lstm", "mat_mul", "mat_mul_integer", "matmul", "max", "max_pool",
    "max_pool_with_indices", "max_roi_pool", "max_unpool", "mean", "mel_weight_matrix", "min", "mish", "mod",
    "mul", "multinomial", "neg", "non_max_suppression", "non_zero", "nonzero", "not_", "one_hot", "or_",
    "p_relu", "pad", "pow", "prelu", "q_linear_conv", "q_linear_mat_mul", "quantize", "quantize_linear",
    "random_normal", "random_normal_like", "random_uniform", "random_uniform_like", "range", "reciprocal",
    "reduce_l1", "reduce_l2", "reduce_log_sum", "reduce_log_sum_exp", "reduce_max", "reduce_mean",
    "reduce_min", "reduce_prod", "reduce_sum", "reduce_sum_square", "relu", "reshape", "resize",
    "reverse_sequence", "rms_normalization", "rnn", "roi_align", "rotary_embedding", "round", "scan",
    "scatter_elements", "scatter_nd", "selu", "shape", "shrink", "sigmoid", "sign", "sin", "sinh", "size",
    "slice", "softmax", "softplus", "softsign", "space_to_batch", "space_to_depth", "split", "sqrt",
    "squeeze", "stack", "stft", "sub", "sum", "swish", "tan", "tanh", "tensor_scatter", "thresholded_relu",
    "tile", "top_k", "topk", "training_batch_normalization", "transpose", "trilu", "unique", "unsqueeze",
    "where", "xor",
]
