/* Walks a window of any size, stride and dilation, for unusual depthwise filters. */
#pragma once
#include "kernels/window.h"
#include "vec/vec.h"

enum { WIDE = 4 }; /* Vectors that share one walk over the taps. */

/* The taps of one output pixel that lie inside the image. */
typedef struct {
    const float *x, *weights; /* At the first of them. */
    size_t rows, cols;
    size_t x_down, x_across, weights_down, weights_across;
} taps;

INLINE taps taps_of(const sliding *w, const context *run, size_t image, size_t y, size_t x,
                    const float *weights) {
    const span down = taps_inside(&w->down, y), across = taps_inside(&w->across, x);
    return (taps){
        .x = input_pixel(w, run, image, origin_of(&w->down, y) + down.first * w->down.dilation,
                         origin_of(&w->across, x) + across.first * w->across.dilation),
        .weights = weights + (down.first * w->across.kernel + across.first) * w->channels,
        .rows = down.end - down.first,
        .cols = across.end - across.first,
        .x_down = w->down.dilation * w->across.input * w->x_stride,
        .x_across = w->across.dilation * w->x_stride,
        .weights_down = w->across.kernel * w->channels,
        .weights_across = w->channels,
    };
}

/* Adds the weighted taps to `count` vectors of `width` channels each, from channel `c` on. */
INLINE void add_taps(vf32 *sum, const taps *t, size_t c, size_t count, size_t width) {
    for (size_t row = 0; row < t->rows; row++) {
#pragma GCC unroll 1
        for (size_t col = 0; col < t->cols; col++) {
            const size_t at = row * t->x_down + col * t->x_across + c;
            const size_t weight = row * t->weights_down + col * t->weights_across + c;
            UNROLLED_FOR(j, count) {
                const vf32 x = vf32_load_up_to(t->x + at + j * LANES, width);
                sum[j] = vf32_fma(x, vf32_load_up_to(t->weights + weight + j * LANES, width), sum[j]);
            }
        }
    }
}

/* Calls `body(arguments..., c, count, width)` until it has covered the channels. */
#define OVER_CHANNELS(channels, body, ...)                                                                   \
    do {                                                                                                     \
        size_t c = 0;                                                                                        \
        for (; c + WIDE * LANES <= (channels); c += WIDE * LANES) body(__VA_ARGS__, c, WIDE, LANES);         \
        for (; c + LANES <= (channels); c += LANES) body(__VA_ARGS__, c, 1, LANES);                          \
        if (c < (channels)) body(__VA_ARGS__, c, 1, (channels) % LANES);                                     \
    } while (0)
