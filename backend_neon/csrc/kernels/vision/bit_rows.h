/* Rows with one bit for each pixel, in which a word covers 64 of them and its lowest bit is the leftmost. */
#pragma once
#include "vec/across.h"

enum { WORD_PIXELS = 64 };

/* A row has at least one bit more than its pixels. Those are 0, so no run goes on into the next row. */
INLINE size_t words_in_row(size_t width) { return width / WORD_PIXELS + 1; }

/* The word for the first of `count` pixels. A bit is set where its pixel is above `level`. */
INLINE uint64_t bits_above(const uint8_t *pixels, size_t count, uint8_t level) {
    uint8_t last[WORD_PIXELS];
    if (count < WORD_PIXELS) pixels = memcpy(memset(last, 0, sizeof last), pixels, count);
    uint64_t bits = 0;
    UNROLLED_FOR(i, WORD_PIXELS / PIXELS)
        bits |= vu8_top_bits((vu8)(vu8_load(pixels + i * PIXELS) > level)) << i * PIXELS;
    return bits;
}

/* The reverse: writes 255 for a set bit, and otherwise 0. */
INLINE void write_bits(uint8_t *pixels, size_t count, uint64_t bits) {
    uint8_t last[WORD_PIXELS], *to = count < WORD_PIXELS ? last : pixels;
    UNROLLED_FOR(i, WORD_PIXELS / PIXELS) vu8_store(to + i * PIXELS, vu8_from_bits(bits >> i * PIXELS));
    if (to == last) memcpy(pixels, last, count);
}
