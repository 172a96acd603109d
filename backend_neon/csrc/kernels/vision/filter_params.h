#pragma once
#include "kernels/vision/taps_params.h"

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

typedef struct {
    stencil_params size;
    size_t run;   /* So many neighbouring columns are summed first, which must fit 16 bits. */
    bool is_wide; /* Whether the whole sum needs 32. */
    filter_finish finish;
} box_params;

/* A list of weighted taps. The weights have the filter's `sum_type`. */
typedef struct {
    tap_list at;
    const void *weights;
} weighted_taps;

/* A filter of uint16 or float32. Integer results are (bias + sum) / divisor, truncated and saturated. */
typedef struct {
    weighted_taps down;   /* For a separable filter, down the columns into a line. Otherwise it has none. */
    weighted_taps across; /* Along that line, or else on the pixels themselves. */
    size_t margin;        /* By so many elements the line is longer than a row of results. */
    double bias, divisor;
    size_t height;
    item_type source, sum_type, type;
} wide_filter_params;
