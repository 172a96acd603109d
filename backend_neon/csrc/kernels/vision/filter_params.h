#pragma once
#include "kernels/vision/stage_params.h"

/* Two taps of a filter, with their weights packed as `sum16_add_pair` or `sum32_add_pair` takes them. */
typedef struct {
    uint32_t row[2], column[2];
    int32_t weights;
} tap_pair;

typedef struct {
    const tap_pair *pairs;
    size_t count;
    int32_t start; /* Of the sum. */
} filter_pass;

/* sum / divisor is the upper half of sum * multiplier, or the sum itself if that is 0, shifted right. */
typedef struct {
    uint32_t multiplier, shift;
    bool is_signed;
    item_type type;
} filter_finish;

typedef struct {
    filter_pass first;  /* On pixels. For a separable filter, along a row. */
    filter_pass second; /* Down the columns of those sums. With 16-bit sums, a pair is one plain weight. */
    size_t height;
    filter_finish finish;
} filter_params;
