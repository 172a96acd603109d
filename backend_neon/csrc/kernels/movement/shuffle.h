/* Copies pixels of a few bytes, several at a time: mirrored, thinned out, or with their channels rearranged.
 */
#pragma once
#include "kernel.h"
#include "kernels/movement/shuffle_params.h"

enum { MAX_SHUFFLED_INPUTS = 4 };

/* A `pixel_source`, worked out for shuffles. */
typedef struct {
    pixel_source source;
    size_t span;       /* Of the bytes that one pixel reads. */
    size_t pixels;     /* That one shuffle copies. */
    size_t min_pixels; /* That must be left, for a shuffle to stay within the run. */
    ptrdiff_t start;   /* Of the bytes that a shuffle reads, from its first pixel. */
    uint8_t pattern[PATTERN_BYTES];
} pixel_shuffle;

#define shuffle_of BASE_ISA(shuffle_of)
pixel_shuffle shuffle_of(const pixel_source *source, size_t pixel_bytes);

#define shuffle_pixels BASE_ISA(shuffle_pixels)
/* Writes `count` dense pixels, each of whose bytes comes from one of the `inputs`. It touches nothing before
 * the first pixel or after the last. */
void shuffle_pixels(const pixel_shuffle *shuffles, const uint8_t *const *in, size_t inputs, uint8_t *out,
                    size_t pixel_bytes, size_t count);
