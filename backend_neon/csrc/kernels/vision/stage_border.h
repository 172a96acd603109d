/* Copies rows of a plane, with the border that an access window sees around them. */
#pragma once
#include "kernels/vision/stage.h"

INLINE ptrdiff_t min_signed(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
INLINE ptrdiff_t max_signed(ptrdiff_t a, ptrdiff_t b) { return a > b ? a : b; }

/* memcpy, without a call for the few vectors of an edge tile's row. */
INLINE void copy_short(uint8_t *to, const uint8_t *from, size_t count) {
    if (count < PIXELS || count > 2 * PIXELS) {
        memcpy(to, from, count);
        return;
    }
    vu8_store(to, vu8_load(from));
    vu8_store(to + count - PIXELS, vu8_load(from + count - PIXELS));
}

/* The position inside an axis of `size` that one outside it repeats. */
INLINE ptrdiff_t repeated(outside_mode outside, ptrdiff_t at, ptrdiff_t size) {
    const bool reflects = outside == OUTSIDE_REFLECT || (outside == OUTSIDE_REFLECT_THEN_REPLICATE && at < 0);
    if (!reflects || size == 1) return at < 0 ? 0 : size - 1;
    while (at < 0 || at >= size) at = at < 0 ? -at : 2 * size - 2 - at;
    return at;
}

/* Each byte of the border before a row, and then after it, `repeats` a byte of the row or of `constant`. */
typedef struct {
    const uint8_t *constant; /* Or NULL. */
    size_t *repeats;
} border;

/* `room` has a place for each byte of the border. */
INLINE border border_of(const image_access *access, size_t *room) {
    const border found = {access->outside == OUTSIDE_CONSTANT ? access->constant : NULL, room};
    if (!access->left_bytes) return found;
    const ptrdiff_t pixel_bytes = access->pixel_bytes, margin = -access->left_bytes / pixel_bytes;
    const ptrdiff_t width = access->plane.row_bytes / pixel_bytes;
    for (ptrdiff_t x = -margin; x < margin; x++) {
        const size_t source = repeated(access->outside, x < 0 ? x : width + x, width) * pixel_bytes;
        for (ptrdiff_t i = 0; i < pixel_bytes; i++)
            *room++ = found.constant ? (size_t)i % CONSTANT_BYTES : source + i;
    }
    return found;
}

/* Writes the border's bytes among columns [from, to) of `row` to `copy`, which starts at column `from`. */
INLINE void write_border(uint8_t *copy, const uint8_t *row, const image_access *access, border outside,
                         ptrdiff_t from, ptrdiff_t to) {
    const ptrdiff_t margin = -access->left_bytes, row_bytes = access->plane.row_bytes;
    const size_t *repeats = outside.repeats;
    if (outside.constant) row = outside.constant;
    for (ptrdiff_t x = from; x < min_signed(to, 0); x++) copy[x - from] = row[repeats[margin + x]];
    for (ptrdiff_t x = max_signed(from, row_bytes); x < min_signed(to, row_bytes + margin); x++)
        copy[x - from] = row[repeats[margin + x - row_bytes]];
}

INLINE void fill_with(uint8_t *restrict to, const uint8_t *constant, size_t count) {
    for (; count >= CONSTANT_BYTES; count -= CONSTANT_BYTES, to += CONSTANT_BYTES)
        memcpy(to, constant, CONSTANT_BYTES);
    memcpy(to, constant, count);
}

/* Writes columns [from, to) of row `y` to `copy`, border and all. Row 0 would start at `origin`. */
INLINE void copy_with_border(uint8_t *copy, uintptr_t origin, const image_access *access, border outside,
                             ptrdiff_t y, ptrdiff_t from, ptrdiff_t to) {
    const ptrdiff_t height = access->plane.height, row_bytes = access->plane.row_bytes;
    if (y < 0 || y >= height) {
        if (outside.constant) {
            fill_with(copy, outside.constant, to - from);
            return;
        }
        y = repeated(access->outside, y, height);
    }
    const uint8_t *row = (const uint8_t *)(origin + y * access->plane.stride_bytes);
    const ptrdiff_t first = max_signed(from, 0), end = min_signed(to, row_bytes);
    if (first < end) copy_short(copy + (first - from), row + first, end - first);
    write_border(copy, row, access, outside, from, to);
}
