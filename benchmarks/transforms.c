/* Winograd's transforms of one vector of channels of a whole tile, each in a function without branches. */
#include "kernels/conv/winograd.c"

#define DEFINE(size)                                                                                         \
    void inputs_##size(float *to, size_t point_stride, const float *pixels[][MAX_POINTS], size_t c) {        \
        transform_tile(to, point_stride, pixels, c, LANES, size);                                            \
    }                                                                                                        \
    void outputs_##size(float *to, size_t stride, size_t line_pixels, const float *from,                     \
                        size_t point_stride, const float *bias, float low, float high) {                     \
        if (!bias) __builtin_unreachable();                                                                  \
        const gemm_job out = {.rows = size,                                                                  \
                              .cols = size,                                                                  \
                              .c = to,                                                                       \
                              .c_stride = stride,                                                            \
                              .bias = bias,                                                                  \
                              .low = low,                                                                    \
                              .high = high};                                                                 \
        restore_tile(&out, from, point_stride, line_pixels, 0, LANES, size);                                 \
    }
DEFINE(2)
DEFINE(4)
