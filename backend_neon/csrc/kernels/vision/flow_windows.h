/* The windows of pixels that optical flow compares. Grey levels and gradients are int16, in 32nds. */
#pragma once
#include <math.h>

#include "kernels/vision/flow_params.h"
#include "vec/across.h"

enum { WORDS = PIXELS / 2 }; /* In a vector. */
enum { ONE = 1 << 15 };      /* Of a fraction. */

typedef struct {
    const uint8_t *start;
    ptrdiff_t height, width, stride;
} grey_image;

/* The samples around a point, and their gradients. Rows are `pitch` apart, and are 0 beyond `side` columns.
 */
typedef struct {
    size_t side, pitch;
    int16_t *samples, *gx, *gy;
    uint8_t *copy; /* For pixels that cannot be read in place. */
} window;

typedef struct {
    double x, y;
} pair;

INLINE size_t window_pitch(size_t side) { return round_up(side + 1, WORDS); }
INLINE size_t array_items(size_t side) { return (side + 2) * window_pitch(side); }
INLINE size_t copy_stride(size_t side) { return window_pitch(side) + PIXELS; }

INLINE size_t window_bytes(size_t side) {
    return 3 * array_items(side) * sizeof(int16_t) + (side + 3) * copy_stride(side);
}

/* `room` must start as zeros, as the last vector of a row reads past what has been written. */
INLINE window window_in(int16_t *room, size_t side) {
    const size_t items = array_items(side);
    return (window){side,         window_pitch(side), room,
                    room + items, room + 2 * items,   (uint8_t *)(room + 3 * items)};
}

INLINE vi16 load_words(const int16_t *from) { return (vi16)vu8_load(from); }

INLINE ptrdiff_t reflected(ptrdiff_t at, ptrdiff_t size) {
    while (size > 1 && (at < 0 || at >= size)) at = at < 0 ? -at : 2 * size - 2 - at;
    return size > 1 ? at : 0;
}

/* The `side` by `side` pixels from (left, top), reflected at the border. Rows may be read a vector further.
 */
INLINE grey_image square_of(grey_image image, ptrdiff_t left, ptrdiff_t top, ptrdiff_t side, window w) {
    const ptrdiff_t stride = copy_stride(w.side), spare = (image.height - top - side) * image.stride;
    if (left >= 0 && top >= 0 && left + side <= image.width && spare >= PIXELS)
        return (grey_image){image.start + top * image.stride + left, side, side, image.stride};
    const ptrdiff_t first = left < 0 ? -left : 0, end = left + side > image.width ? image.width - left : side;
    for (ptrdiff_t y = 0; y < side; y++) {
        const uint8_t *row = image.start + reflected(top + y, image.height) * image.stride;
        uint8_t *copy = w.copy + y * stride;
        if (first < end) memcpy(copy + first, row + left + first, end - first);
        for (ptrdiff_t x = 0; x < first && x < side; x++) copy[x] = row[reflected(left + x, image.width)];
        for (ptrdiff_t x = end < 0 ? 0 : end; x < side; x++) copy[x] = row[reflected(left + x, image.width)];
    }
    return (grey_image){w.copy, side, side, stride};
}

/* Which lanes of the vector at column `x` lie from `first` up to `end`. Those must fit int16. */
INLINE vi16 lanes_within(size_t x, ptrdiff_t first, ptrdiff_t end) {
    vi16 lanes = {0};
    UNROLLED_FOR(i, WORDS) lanes[i] = i;
    const vi16 columns = lanes + (int16_t)x;
    return (columns >= (int16_t)first) & (columns < (int16_t)end);
}

/* Fills the window, and one more row and column, with whole pixels. Their Scharr gradients are 0 outside. */
INLINE void take_pixels(window w, grey_image image, ptrdiff_t left, ptrdiff_t top) {
    const grey_image square = square_of(image, left - 1, top - 1, w.side + 3, w);
    const ptrdiff_t first = left < 0 ? -left : 0, end = left < image.width ? image.width - left : 0;
    for (size_t x = 0; x < w.pitch; x += WORDS) {
        const vi16 in_columns = lanes_within(x, first, min_size(end, w.pitch));
        vi16 middle[3] = {0}, slope[3] = {0}, smooth[3] = {0}; /* Of the last three rows. */
        for (size_t y = 0; y < w.side + 3; y++) {
            const uint8_t *row = square.start + y * square.stride + x;
            const vi16 before = vi16_load_bytes(row), after = vi16_load_bytes(row + 2);
            UNROLLED_FOR(i, 2) middle[i] = middle[i + 1], slope[i] = slope[i + 1], smooth[i] = smooth[i + 1];
            middle[2] = vi16_load_bytes(row + 1), slope[2] = after - before;
            smooth[2] = 3 * (before + after) + 10 * middle[2];
            if (y < 2) continue;
            const ptrdiff_t image_y = top + (ptrdiff_t)y - 2, at = (y - 2) * w.pitch + x;
            const vi16 inside = image_y >= 0 && image_y < image.height ? in_columns : vi16_splat(0);
            vu8_store(w.samples + at, (vu8)(32 * middle[1]));
            vu8_store(w.gx + at, (vu8)(inside & (3 * (slope[0] + slope[2]) + 10 * slope[1])));
            vu8_store(w.gy + at, (vu8)(inside & (smooth[2] - smooth[0])));
        }
    }
}

INLINE vi16 blend(vi16 a, vi16 b, vi16 fraction) { return a + vi16_mul_round(b - a, fraction); }

/* Turns those into bilinear samples, a `fraction` of a pixel further on. */
INLINE void interpolate(window w, pair fraction) {
    const vi16 across = vi16_splat(fraction.x * ONE), down = vi16_splat(fraction.y * ONE);
    int16_t *planes[3] = {w.samples, w.gx, w.gy};
    for (size_t x = 0; x < w.pitch; x += WORDS) {
        const vi16 in_window = lanes_within(x, 0, w.side);
        vi16 upper[3];
        UNROLLED_FOR(i, 3) upper[i] = blend(load_words(planes[i] + x), load_words(planes[i] + x + 1), across);
        for (size_t at = x; at < w.side * w.pitch; at += w.pitch) {
            UNROLLED_FOR(i, 3) {
                const int16_t *below = planes[i] + at + w.pitch;
                const vi16 lower = blend(load_words(below), load_words(below + 1), across);
                vu8_store(planes[i] + at, (vu8)(in_window & blend(upper[i], lower, down)));
                upper[i] = lower;
            }
        }
    }
}

/* A window's sums of gx * gx, gx * gy and gy * gy, and of its samples times gx and gy. */
typedef struct {
    double xx, xy, yy;
    pair weighted;
} window_sums;

INLINE window_sums sums_of(window w) {
    const size_t count = w.side * w.pitch, stretch = 32 * WORDS; /* A longer one could overflow a lane. */
    int64_t totals[5] = {0};
    for (size_t first = 0; first < count; first += stretch) {
        vi32 sums[5] = {0};
        for (size_t at = first; at < min_size(first + stretch, count); at += WORDS) {
            const vi16 gx = load_words(w.gx + at), gy = load_words(w.gy + at);
            const vi16 sample = load_words(w.samples + at);
            const vi16 factors[5][2] = {{gx, gx}, {gx, gy}, {gy, gy}, {sample, gx}, {sample, gy}};
            UNROLLED_FOR(i, 5) sums[i] = vi32_add_products(sums[i], factors[i][0], factors[i][1]);
        }
        UNROLLED_FOR(i, 5) totals[i] += vi32_total(sums[i]);
    }
    return (window_sums){totals[0], totals[1], totals[2], {totals[3], totals[4]}};
}

/* The sums of the gradients times the pixels from (left, top), and from one pixel right, down, and both. */
INLINE void correlate(window w, grey_image image, ptrdiff_t left, ptrdiff_t top, pair found[4]) {
    const grey_image square = square_of(image, left, top, w.side + 1, w);
    int64_t totals[4][2] = {{0}};
    for (size_t x = 0; x < w.side; x += WORDS) {
        const uint8_t *row = square.start + x;
        vi32 sums[4][2] = {0};
        vi16 pixels[4] = {[2] = vi16_load_bytes(row), [3] = vi16_load_bytes(row + 1)};
        for (size_t at = x; at < w.side * w.pitch; at += w.pitch) {
            row += square.stride;
            UNROLLED_FOR(i, 2) pixels[i] = pixels[2 + i], pixels[2 + i] = vi16_load_bytes(row + i);
            const vi16 gradients[2] = {load_words(w.gx + at), load_words(w.gy + at)};
            UNROLLED_FOR(i, 4)
                UNROLLED_FOR(g, 2) sums[i][g] = vi32_add_products(sums[i][g], pixels[i], gradients[g]);
        }
        UNROLLED_FOR(i, 4)
            UNROLLED_FOR(g, 2) totals[i][g] += vi32_total(sums[i][g]);
    }
    UNROLLED_FOR(i, 4) found[i] = (pair){32 * totals[i][0], 32 * totals[i][1]};
}
