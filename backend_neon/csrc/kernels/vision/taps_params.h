#pragma once
#include "kernels/vision/stage_params.h"

/* A place in a stencil's window. */
typedef struct {
    uint32_t row, offset_bytes;
} stencil_tap;

typedef struct {
    const stencil_tap *taps;
    size_t count;
} tap_list;
