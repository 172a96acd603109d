/* The mean of the bytes under a rectangle. A step is PIXELS bytes.
 *
 * A line holds each column's sum, and moves down by adding a row and taking one away. Along the line, a wide
 * box adds up runs of columns first, so its cost grows only with the root of its width. */
#include "kernels/vision/filter_divide.h"

enum { SUMS = PIXELS / 2 }; /* In a vector. */

INLINE size_t margin(stencil_params size) { return (size.width - 1) * size.channels; }
INLINE size_t line_length(stencil_params size, size_t columns) {
    return round_up(columns + margin(size), 32) + SUMS;
}

INLINE size_t box_bytes(const box_params *p, size_t columns) {
    return 3 * line_length(p->size, columns) * sizeof(uint16_t);
}
STAGE_SCRATCH(box, box_bytes)

INLINE vu16 load_sums(const uint16_t *from) { return (vu16)vu8_load(from); }
INLINE vu16 load_pixels(image_tile t, size_t row, size_t x) {
    return (vu16)vi16_load_bytes((const uint8_t *)in_row(t, 0, row) + x);
}

INLINE vu16 sum_along(const uint16_t *from, size_t stride, size_t count) {
    vu16 sum = {0};
    for (size_t i = 0; i < count; i++) sum += load_sums(from + i * stride);
    return sum;
}

/* The sums of the columns for row `y`, from those `before`. The last vector overlaps the one before it. */
INLINE void move_down(uint16_t *line, const uint16_t *before, stencil_params size, image_tile t, size_t y) {
    const size_t last = t.columns + margin(size) - SUMS;
    for (size_t next = 0; next < last + SUMS; next += SUMS) {
        const size_t x = min_size(next, last);
        vu16 sum = load_pixels(t, y + size.height - 1, x);
        if (y)
            sum += load_sums(before + x) - load_pixels(t, y - 1, x);
        else
            for (size_t row = 0; row + 1 < size.height; row++) sum += load_pixels(t, row, x);
        vu8_store(line + x, (vu8)sum);
    }
}

/* A small box: `width` is a constant, and the sum fits 16 bits. */
INLINE void narrow_row(uint8_t *out, const uint16_t *line, box_params p, size_t columns, size_t width) {
    const uint16_t half = (uint16_t)(p.size.height * width / 2);
    for (size_t x = 0; x < columns; x += SUMS)
        vi16_store_bytes(out + x,
                         (vi16)divide_16(sum_along(line + x, p.size.channels, width) + half, p.finish));
}

/* Sums of 16-bit lanes in 32 bits, with no shuffles: `pairs` adds each two as one number, and may wrap. */
typedef struct {
    vu32 pairs, upper;
} wide_sum;

INLINE wide_sum add_along(wide_sum sum, const uint16_t *from, size_t stride, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const vu32 pair = (vu32)load_sums(from + i * stride);
        sum.pairs += pair, sum.upper += pair >> 16;
    }
    return sum;
}

INLINE void wide_row(uint8_t *out, const uint16_t *line, uint16_t *runs, box_params p, size_t columns) {
    const size_t channels = p.size.channels, count = p.size.width / p.run, stride = p.run * channels;
    const size_t rest = p.size.width % p.run;
    const uint32_t half = (uint32_t)(p.size.height * p.size.width / 2);
    for (size_t x = 0; x < columns + (count - 1) * stride; x += SUMS)
        vu8_store(runs + x, (vu8)sum_along(line + x, channels, p.run));
    for (size_t x = 0; x < columns && !p.is_wide; x += SUMS) {
        const vu16 sum =
            sum_along(runs + x, stride, count) + sum_along(line + x + count * stride, channels, rest);
        vi16_store_bytes(out + x, (vi16)divide_16(sum + (uint16_t)half, p.finish));
    }
    for (size_t x = 0; x < columns && p.is_wide; x += SUMS) {
        const wide_sum of_runs = add_along((wide_sum){0}, runs + x, stride, count);
        const wide_sum sum = add_along(of_runs, line + x + count * stride, channels, rest);
        const vi32 lower = divide_32((vi32)(sum.pairs - (sum.upper << 16) + half), p.finish);
        vi16_store_bytes(out + x, (vi16)(lower | divide_32((vi32)(sum.upper + half), p.finish) << 16));
    }
}

STAGE(box, box_params) {
    const box_params box = *p;
    const size_t length = line_length(box.size, t.columns);
    uint16_t *lines = t.scratch, *runs = lines + 2 * length;
    for (size_t y = 0; y < t.rows; y++) {
        uint16_t *line = lines + y % 2 * length;
        move_down(line, lines + (y + 1) % 2 * length, box.size, t, y);
        if (box.size.width == 3 && !box.is_wide)
            narrow_row(out_row(t, y), line, box, t.columns, 3);
        else if (box.size.width == 5 && !box.is_wide)
            narrow_row(out_row(t, y), line, box, t.columns, 5);
        else
            wide_row(out_row(t, y), line, runs, box, t.columns);
    }
}
