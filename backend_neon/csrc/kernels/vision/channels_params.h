#pragma once
#include "kernels/movement/shuffle_params.h"
#include "kernels/vision/stage_params.h"

/* The inputs are `whole`. Row y of the result reads their row top + y * y_step, from `left_bytes` on. */
typedef struct {
    size_t top, left_bytes, pixel_bytes, input_count;
    ptrdiff_t y_step;
    pixel_source sources[MAX_STAGE_INPUTS];
} rearrange_params;

typedef struct {
    size_t channels;
} channel_count_params;
