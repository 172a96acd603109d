#pragma once
#include "kernels/elementwise/chain_params.h"
#include "kernels/elementwise/typed_params.h"

typedef enum { REDUCE_SUM, REDUCE_PRODUCT, REDUCE_MIN, REDUCE_MAX } reduction;

/* An operation on each line along the middle axis of x[outer][length][inner]. */
typedef struct {
    operand x, y;
    size_t length, inner;
    item_type type; /* Of x, where a kernel takes more than float32. */
    size_t item_bytes;
    reduction reduction;
    float divisor;      /* Of a float reduction's result. */
    int64_t of_nothing; /* What an integer reduction gives for an empty line. */
    bool exclusive,
        reverse; /* For running totals. An arg-max that runs in reverse finds the last of equals. */
} lines_params;

/* y = chain((x - mean) / sqrt(variance + epsilon) * scale + bias) along each row. An item is a row. */
typedef struct {
    operand x, y, scale, bias; /* The bias may be absent. */
    size_t cols;
    float epsilon;
    bool centres; /* Otherwise the mean counts as 0, as in RMS normalisation. */
    chain chain;
} layer_norm_params;

/* The same over groups of channels of x[batch][pixels][channels], in three steps. Items of the first and the
 * last are bands of pixels, and those of the second are groups. */
typedef struct {
    operand x, y, scale, bias;
    operand moments; /* [batch][bands][mean, squared deviations][channels] */
    operand factors; /* [batch][mean, scale][channels] */
    size_t pixels, band_pixels, channels, groups;
    float epsilon;
    chain chain;
} group_norm_params;
