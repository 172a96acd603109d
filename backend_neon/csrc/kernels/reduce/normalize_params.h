#pragma once
#include "kernels/elementwise/chain_params.h"

/* y = chain((x - mean) / sqrt(variance + epsilon) * scale + bias) along each row, the item of work. */
typedef struct {
    operand x, y, scale, bias; /* The bias may be absent. */
    size_t cols;
    float epsilon;
    bool centres; /* Otherwise the mean counts as 0, as in RMS normalisation. */
    chain chain;
} layer_norm_params;

/* The floats in a band, unless it has few pixels. Half of a 32 KB level 1 cache, since it is read twice. */
enum { BAND_ITEMS = 4096 };

/* The same over groups of channels of x[batch][pixels][channels], in three steps. Items of the first and the
 * last are bands of pixels, and those of the second are groups. */
typedef struct {
    operand x, y, scale, bias;
    operand statistics; /* Scratch that the steps share, of `group_norm_statistics_bytes`. */
    size_t batch, pixels, band_pixels, channels, groups;
    float epsilon;
    chain chain;
} group_norm_params;
