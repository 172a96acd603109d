#pragma once
#include "runtime/api_params.h"

/* How a quantised tensor is stored, in native bytes: see vec/bytes.h. */
typedef struct {
    int32_t zero_point;
    int32_t low, high; /* A result is clamped to these. */
    int32_t flip;      /* 0x80 if the tensor has the other sign, else 0. */
} byte_format;

/* A window that slides along one axis. */
typedef struct {
    size_t size, out_size, taps, stride, dilation, before; /* `before` is the padding in front. */
} byte_window;

/* Dense channels-last images, and the window that slides over them. */
typedef struct {
    operand data;
    byte_format format;
    size_t channels;
    byte_window down, across;
} byte_images;
