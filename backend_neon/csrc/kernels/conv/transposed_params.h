#pragma once
#include "kernels/gemm/driver_params.h"

/* A transposed convolution is a convolution whose columns are the phases of the stride, for each channel.
 * Pixel q of that gives the outputs from q * stride - before on, with the `stride` and `before` here. */
typedef struct {
    gemm_params phases;
    window_axis down, across;
    size_t group_channels;
    bool has_few_columns;
} conv_transpose_params;

/* Packs its weights as that convolution's. An item of work is a panel. */
typedef struct {
    operand weights, packed;
    window_axis down, across;
    size_t group_inputs, group_channels;
} pack_phases_params;
