#pragma once
#include "kernels/vision/taps_params.h"

typedef enum { RANK_MINIMUM, RANK_MAXIMUM, RANK_MEDIAN } rank_statistic;

typedef struct {
    item_type type;
    rank_statistic statistic;
    size_t pixel_bytes;
} square_rank_params;

/* Each pass takes the extreme of its taps. All but the last fill a line, which later taps read as a further
 * row of the window: line i is row `height + i`. */
typedef struct {
    item_type type;
    rank_statistic statistic;
    const stencil_tap *taps;
    const uint32_t *tap_counts; /* Of each pass. */
    size_t passes, most_taps;
    size_t height, margin_bytes; /* The window's rows, and how much wider it is than a pixel. */
} extreme_params;

typedef struct {
    item_type type;
    size_t channels;
    tap_list all;
    tap_list left_ends, right_ends; /* Of the footprint's runs along rows. Only a histogram needs them. */
} median_params;
