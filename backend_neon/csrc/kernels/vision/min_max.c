/* The least and the greatest pixel, and their places. Each band gives only its `extremes`, and then just the
 * two bands that won are searched. */
#include <math.h>

#include "kernels/vision/statistics.h"
#include "vec/wide_pixels.h"

/* Each of a block's elements has its own minimum and maximum, so that the compiler keeps them in vectors, and
 * no comparison waits for the last. NaN fails every comparison. */
enum { BLOCK_BYTES = 4 * PIXELS };

#define DEFINE_EXTREMES(T, LOWEST, HIGHEST)                                                                  \
    static extremes extremes_##T(image_tile t) {                                                             \
        enum { BLOCK = BLOCK_BYTES / sizeof(T) };                                                            \
        T lows[BLOCK], highs[BLOCK], least = HIGHEST, greatest = LOWEST;                                     \
        for (size_t i = 0; i < BLOCK; i++) lows[i] = HIGHEST, highs[i] = LOWEST;                             \
        for (size_t y = 0; y < t.rows; y++) {                                                                \
            const T *in = in_row(t, 0, y);                                                                   \
            size_t x = 0;                                                                                    \
            for (; x + BLOCK <= t.columns; x += BLOCK)                                                       \
                for (size_t i = 0; i < BLOCK; i++) WIDEN(lows[i], highs[i], in[x + i], in[x + i]);           \
            for (; x < t.columns; x++) WIDEN(least, greatest, in[x], in[x]);                                 \
        }                                                                                                    \
        for (size_t i = 0; i < BLOCK; i++) WIDEN(least, greatest, lows[i], highs[i]);                        \
        return (extremes){least, greatest};                                                                  \
    }
#define WIDEN(least, greatest, low, high)                                                                    \
    (least = low < least ? low : least, greatest = high > greatest ? high : greatest)
DEFINE_EXTREMES(uint8_t, 0, UINT8_MAX)
DEFINE_EXTREMES(uint16_t, 0, UINT16_MAX)
DEFINE_EXTREMES(int16_t, INT16_MIN, INT16_MAX)
DEFINE_EXTREMES(int32_t, INT32_MIN, INT32_MAX)
DEFINE_EXTREMES(float, -INFINITY, INFINITY)

INLINE void widen_by_block(vu8 lows[4], vu8 highs[4], const uint8_t *in) {
    UNROLLED_FOR(i, 4) {
        const vu8 levels = vu8_load_once(in + i * PIXELS);
        lows[i] = vu8_min(lows[i], levels), highs[i] = vu8_max(highs[i], levels);
    }
}

/* For rows that fill a block. Blocks start at cache lines, but for the first and the last, which overlap
 * their neighbours. */
static extremes extremes_of_bytes(image_tile t) {
    vu8 lows[4], highs[4];
    UNROLLED_FOR(i, 4) lows[i] = vu8_splat(UINT8_MAX), highs[i] = vu8_splat(0);
    for (size_t y = 0; y < t.rows; y++) {
        const uint8_t *in = in_row(t, 0, y);
        widen_by_block(lows, highs, in);
        for (size_t x = -(uintptr_t)in % 64; x + BLOCK_BYTES < t.columns; x += BLOCK_BYTES)
            widen_by_block(lows, highs, in + x);
        widen_by_block(lows, highs, in + t.columns - BLOCK_BYTES);
    }
    const vu8 low = vu8_min(vu8_min(lows[0], lows[1]), vu8_min(lows[2], lows[3]));
    const vu8 high = vu8_max(vu8_max(highs[0], highs[1]), vu8_max(highs[2], highs[3]));
    uint8_t least = UINT8_MAX, greatest = 0;
    for (size_t i = 0; i < PIXELS; i++) WIDEN(least, greatest, low[i], high[i]);
    return (extremes){least, greatest};
}

REDUCTION(extremes, statistics_params) {
    const image_tile band = in_fewest_rows(p, t);
    if (p->type == ITEM_UINT8 && band.columns >= BLOCK_BYTES) {
        *(extremes *)t.out[0] = extremes_of_bytes(band);
        return;
    }
#define CASE(tag, T)                                                                                         \
    if (p->type == tag) *(extremes *)t.out[0] = extremes_##T(band);
    EACH_NUMBER_TYPE(CASE)
#undef CASE
}

/* The first column that has `level`, or `count`. The first loop has no exit, and so is vectorised. */
#define DEFINE_FIND(tag, T)                                                                                  \
    static size_t find_##T(const T *in, size_t count, T level) {                                             \
        uint8_t is_there = 0;                                                                                \
        for (size_t x = 0; x < count; x++) is_there |= in[x] == level;                                       \
        size_t x = is_there ? 0 : count;                                                                     \
        while (x < count && in[x] != level) x++;                                                             \
        return x;                                                                                            \
    }
EACH_NUMBER_TYPE(DEFINE_FIND)

/* Writes the first pixel from row `top` on that has `level`, and its place. The second input is the image. */
static void locate(const statistics_params *p, image_tile t, size_t top, double level, void *pixel,
                   int32_t *place) {
    size_t y = top, x = p->width;
    for (; y < p->height; y++) {
#define CASE(tag, T)                                                                                         \
    if (p->type == tag) x = find_##T(in_row(t, 1, y), p->width, (T)level);
        EACH_NUMBER_TYPE(CASE)
#undef CASE
        if (x < p->width) break;
    }
    if (x == p->width) x = y = 0; /* Every pixel is NaN. */
    memcpy(pixel, (const uint8_t *)in_row(t, 1, y) + x * p->item_bytes, p->item_bytes);
    place[0] = (int32_t)x, place[1] = (int32_t)y;
}

STAGE(min_max_location, statistics_params) {
    extremes all = *(const extremes *)in_row(t, 0, 0);
    size_t least_band = 0, greatest_band = 0;
    for (size_t y = 1; y < t.in_height; y++) {
        const extremes band = *(const extremes *)in_row(t, 0, y);
        if (band.least < all.least) all.least = band.least, least_band = y;
        if (band.greatest > all.greatest) all.greatest = band.greatest, greatest_band = y;
    }
    locate(p, t, least_band * BAND_ROWS, all.least, t.out[0], (int32_t *)t.out[2]);
    locate(p, t, greatest_band * BAND_ROWS, all.greatest, t.out[1], (int32_t *)t.out[3]);
}
