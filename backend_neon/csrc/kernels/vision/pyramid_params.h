#pragma once
#include "kernels/vision/stage_params.h"

enum { SHUFFLE_BYTES = 16 }; /* Doubling may read so many bytes beyond the pixels that it needs. */

typedef struct {
    item_type type; /* Of the result. */
    size_t channels;
} pyramid_params;
