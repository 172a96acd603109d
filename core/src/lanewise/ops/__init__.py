"""Every operator as a function: on a graph's values it adds a node, and on arrays alone it runs at once.

Names are ONNX's, in snake case. Inputs are positional or keyword, and attributes are keyword-only.
In signatures, `T` is `Symbol` if any operand is one, and otherwise an array.
"""

import sys as _sys

# A pickle from release 0.1.0 names a function by the module that held it then.
for _former in (
    "activation", "convolution", "elementwise", "indexing", "matrix", "normalize", "quantize", "random",
    "recurrent", "reduce", "sampling", "shape", "spectral",
):  # fmt: skip
    _sys.modules[f"{__name__}._{_former}"] = _sys.modules[__name__]

# Generated from here on by `python -m scripts.generate`. Do not edit.
# fmt: off
# ruff: noqa: E402, I001, RUF022, RUF100
from ._aliases import (argmax, argmin, cumsum, matmul, nonzero, prelu, topk)
from ._control import (if_, loop, scan)
from ._custom import (apply)
from ._derived import (
    abs, acos, acosh, add, affine_grid, and_, arg_max, arg_min, asin, asinh, atan, atanh, attention,
    attention_with_cache, average_pool, batch_normalization, bernoulli, bit_cast, bit_shift, bitwise_and,
    bitwise_not, bitwise_or, bitwise_xor, blackman_window, cast, ceil, celu, clip, col2im, compress, concat,
    constant_of_shape, conv, conv_integer, conv_transpose, cos, cosh, cum_prod, cum_sum, deform_conv,
    depth_to_space, dequantize_linear, det, detection_post_process, dft, div, dropout,
    dynamic_quantize_linear, einsum, elu, equal, erf, exp, expand, expm1, eye_like, flatten, floor, gather,
    gather_elements, gather_nd, gelu, gemm, global_average_pool, global_lp_pool, global_max_pool, greater,
    greater_or_equal, grid_sample, group_normalization, gru, hamming_window, hann_window, hard_sigmoid,
    hard_swish, hardmax, identity, image_scaler, instance_normalization, is_inf, is_nan, layer_normalization,
    leaky_relu, less, less_or_equal, log, log1p, log_softmax, lp_normalization, lp_pool, lrn, lstm, mat_mul,
    mat_mul_integer, max, max_pool, max_pool_with_indices, max_roi_pool, max_unpool, mean, mel_weight_matrix,
    min, mish, mod, mul, multinomial, neg, non_max_suppression, non_zero, not_, one_hot, or_, p_relu, pad,
    pow, q_linear_conv, q_linear_mat_mul, quantize_linear, random_normal, random_normal_like, random_uniform,
    random_uniform_like, range, reciprocal, reduce_l1, reduce_l2, reduce_log_sum, reduce_log_sum_exp,
    reduce_max, reduce_mean, reduce_min, reduce_prod, reduce_sum, reduce_sum_square, relu, reshape, resize,
    reverse_sequence, rms_normalization, rnn, roi_align, rotary_embedding, round, scatter_elements,
    scatter_nd, selu, shape, shrink, sigmoid, sign, sin, sinh, size, slice, softmax, softplus, softsign,
    space_to_depth, split, sqrt, squeeze, stft, sub, sum, swish, tan, tanh, tensor_scatter, thresholded_relu,
    tile, top_k, training_batch_normalization, transpose, trilu, unique, unsqueeze, where, xor,
)
from ._layers import (batch_to_space, channel_shuffle, flip, space_to_batch, stack)
from ._quantized import (dequantize, quantize)

__all__ = [
    "abs", "acos", "acosh", "add", "affine_grid", "and_", "apply", "arg_max", "arg_min", "argmax", "argmin",
    "asin", "asinh", "atan", "atanh", "attention", "attention_with_cache", "average_pool",
    "batch_normalization", "batch_to_space", "bernoulli", "bit_cast", "bit_shift", "bitwise_and",
    "bitwise_not", "bitwise_or", "bitwise_xor", "blackman_window", "cast", "ceil", "celu", "channel_shuffle",
    "clip", "col2im", "compress", "concat", "constant_of_shape", "conv", "conv_integer", "conv_transpose",
    "cos", "cosh", "cum_prod", "cum_sum", "cumsum", "deform_conv", "depth_to_space", "dequantize",
    "dequantize_linear", "det", "detection_post_process", "dft", "div", "dropout", "dynamic_quantize_linear",
    "einsum", "elu", "equal", "erf", "exp", "expand", "expm1", "eye_like", "flatten", "flip", "floor",
    "gather", "gather_elements", "gather_nd", "gelu", "gemm", "global_average_pool", "global_lp_pool",
    "global_max_pool", "greater", "greater_or_equal", "grid_sample", "group_normalization", "gru",
    "hamming_window", "hann_window", "hard_sigmoid", "hard_swish", "hardmax", "identity", "if_",
    "image_scaler", "instance_normalization", "is_inf", "is_nan", "layer_normalization", "leaky_relu", "less",
    "less_or_equal", "log", "log1p", "log_softmax", "loop", "lp_normalization", "lp_pool", "lrn", "lstm",
    "mat_mul", "mat_mul_integer", "matmul", "max", "max_pool", "max_pool_with_indices", "max_roi_pool",
    "max_unpool", "mean", "mel_weight_matrix", "min", "mish", "mod", "mul", "multinomial", "neg",
    "non_max_suppression", "non_zero", "nonzero", "not_", "one_hot", "or_", "p_relu", "pad", "pow", "prelu",
    "q_linear_conv", "q_linear_mat_mul", "quantize", "quantize_linear", "random_normal", "random_normal_like",
    "random_uniform", "random_uniform_like", "range", "reciprocal", "reduce_l1", "reduce_l2",
    "reduce_log_sum", "reduce_log_sum_exp", "reduce_max", "reduce_mean", "reduce_min", "reduce_prod",
    "reduce_sum", "reduce_sum_square", "relu", "reshape", "resize", "reverse_sequence", "rms_normalization",
    "rnn", "roi_align", "rotary_embedding", "round", "scan", "scatter_elements", "scatter_nd", "selu",
    "shape", "shrink", "sigmoid", "sign", "sin", "sinh", "size", "slice", "softmax", "softplus", "softsign",
    "space_to_batch", "space_to_depth", "split", "sqrt", "squeeze", "stack", "stft", "sub", "sum", "swish",
    "tan", "tanh", "tensor_scatter", "thresholded_relu", "tile", "top_k", "topk",
    "training_batch_normalization", "transpose", "trilu", "unique", "unsqueeze", "where", "xor",
]
