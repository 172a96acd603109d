/* The mean of the bytes under a rectangle. A step is PIXELS bytes.
 *
 * A line holds each column's sum, and moves down by adding a row and taking one away. Along the line, a wide
 * box adds up runs of columns first, so its cost grows only with the root of its width. */
#include "kernels/vision/filter_divide.h"
#include "kernels/vision/prefetch.h"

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
INLINE vu16 load_pixels(const uint8_t *row, size_t x) { return (vu16)vi16_load_bytes(row + x); }

INLINE vu16 sum_along(const uint16_t *from, size_t stride, size_t count) {
    vu16 sum = {0};
    for (size_t i = 0; i < count; i++) sum += load_sums(from + i * stride);
    return sum;
}

/* The sums of the columns for a tile's first row. A line's last vector overlaps the one before it. */
INLINE void start_line(uint16_t *line, size_t length, size_t height, image_tile t) {
    for (size_t next = 0; next < length; next += SUMS) {
        const size_t x = min_size(next, length - SUMS);
        vu16 sum = {0};
        for (size_t row = 0; row < height; row++) sum += load_pixels(in_row(t, 0, row), x);
        vu8_store(line + x, (vu8)sum);
    }
}

typedef struct {
    const uint8_t *entering, *leaving;
    uintptr_t next_in, out; /* To prefetch. */
} box_rows;

/* The sums for a later row, from those `before`. Inlined, it would run short of registers. */
NOINLINE void move_down(uint16_t *line, const uint16_t *before, size_t length, const box_rows *given) {
    const box_rows rows = *given;
    for (size_t next = 0; next < length; next += PIXELS) {
        const size_t first = min_size(next, length - PIXELS);
        UNROLLED_FOR(i, 2) {
            const size_t x = first + i * SUMS;
            const vu16 change = load_pixels(rows.entering, x) - load_pixels(rows.leaving, x);
            vu8_store(line + x, (vu8)(load_sums(before + x) + change));
        }
        prefetch_part(rows.next_in, first, PIXELS);
        prefetch_part(rows.out, first, PIXELS);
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
    const size_t stride = line_length(box.size, t.columns), length = t.columns + margin(box.size);
    const size_t height = box.size.height;
    uint16_t *lines = t.scratch, *runs = lines + 2 * stride;
    start_line(lines, length, height, t);
    for (size_t y = 0; y < t.rows; y++) {
        uint16_t *line = lines + y % 2 * stride;
        if (y) {
            const box_rows rows = {in_row(t, 0, y + height - 1), in_row(t, 0, y - 1),
                                   next_in_row(t, y, height), (uintptr_t)out_row(t, y)};
            move_down(line, lines + (y + 1) % 2 * stride, length, &rows);
        }
        if (box.size.width == 3 && !box.is_wide)
            narrow_row(out_row(t, y), line, box, t.columns, 3);
        else if (box.size.width == 5 && !box.is_wide)
            narrow_row(out_row(t, y), line, box, t.columns, 5);
        else
            wide_row(out_row(t, y), line, runs, box, t.columns);
    }
}
