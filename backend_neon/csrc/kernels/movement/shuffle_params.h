#pragma once
#include "runtime/api_params.h"

enum { PATTERN_BYTES = 16, NO_BYTE = -1 };

/* Byte i of the result's pixel x is at x * stride + bytes[i], unless that is NO_BYTE. The stride is not 0. */
typedef struct {
    ptrdiff_t stride;
    int8_t bytes[PATTERN_BYTES];
} pixel_source;
