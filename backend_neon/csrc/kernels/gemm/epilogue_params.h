#pragma once
#include "kernels/byte_formats_params.h"
#include "kernels/elementwise/chain_params.h"

typedef enum {
    GIVES_FLOATS,
    GIVES_SUMS, /* As int32. */
    GIVES_BYTES,
    GIVES_PLAIN_BYTES, /* Native and unclamped, with every scale below 1, so that tiles can store them. */
} result_kind;

/* What becomes of a kernel's sums. Floats are chain(clamp(sum + bias + addend)); every part is optional. */
typedef struct {
    result_kind gives;
    operand bias, addend;
    size_t addend_stride;
    bool clamps;
    float low, high;
    chain chain;

    /* Bytes are in `format`. If there is an addend, a sum is first rounded to `sum_format`. The ratios are
     * those of its scale, and of the addend's, to the result's. */
    byte_format format, sum_format, addend_format;
    float sum_ratio, addend_ratio;
} epilogue;
