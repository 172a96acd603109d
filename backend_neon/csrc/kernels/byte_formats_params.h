#pragma once
#include "kernels/window_params.h"

/* How a quantised tensor is stored, in native bytes: see vec/bytes.h. */
typedef struct {
    int32_t zero_point;
    int32_t low, high; /* A result is clamped to these. */
    int32_t flip;      /* 0x80 if the tensor has the other sign, else 0. */
} byte_format;

/* Dense channels-last images, and the window that slides over them. */
typedef struct {
    operand data;
    byte_format format;
    size_t channels;
    window_axis down, across;
} byte_images;

/* What a tensor, or a part of one, was quantised with while the model ran. */
typedef struct {
    float scale;
    int32_t zero_point;
} dynamic_range;
