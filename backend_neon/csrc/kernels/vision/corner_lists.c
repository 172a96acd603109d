/* From an image of strengths to a list of corners: the stages that find them, and the kernel that thins them.
 */
#include <math.h>

#include "kernels/vision/bit_rows.h"
#include "kernels/vision/corners_params.h"
#include "kernels/vision/stage.h"

/* Maps a float's bits to a number that falls as the float rises, and back. */
INLINE uint32_t flip_order(uint32_t bits) { return bits >> 31 ? bits : bits ^ INT32_MAX; }

INLINE uint64_t key_of(float strength, size_t place) {
    uint32_t bits;
    memcpy(&bits, &strength, sizeof bits);
    return (uint64_t)flip_order(bits) << 32 | place;
}

/* Most strengths are 0, so this looks for bytes that are not. Returns the end of the keys. */
INLINE uint64_t *list_row(const uint8_t *row, size_t width, size_t first_place, bool is_float,
                          uint64_t *keys) {
    const size_t item_bytes = is_float ? sizeof(float) : 1, row_bytes = width * item_bytes;
    for (size_t at = 0; at < row_bytes; at += WORD_PIXELS) {
        for (uint64_t bits = bits_above(row + at, row_bytes - at, 0); bits;) {
            const size_t item = __builtin_ctzll(bits) / item_bytes, x = at / item_bytes + item;
            const float strength = is_float ? ((const float *)row)[x] : row[x];
            if (strength != 0) *keys++ = key_of(strength, first_place + x);
            bits &= ~((((uint64_t)1 << item_bytes) - 1) << item * item_bytes);
        }
    }
    return keys;
}

/* Each row of the output is the list for two of the input. */
INLINE void list_tile(image_tile t, bool is_float) {
    for (size_t pair = 0; pair < t.rows; pair++) {
        uint64_t *list = out_row(t, pair), *keys = list + CORNER_LIST_HEADER, *end = keys;
        for (size_t top = 2 * (t.y + pair), y = top; y < min_size(top + 2, t.in_height); y++)
            end = list_row(in_row(t, 0, y), t.columns, y * t.columns, is_float, end);
        list[0] = end - keys, list[1] = t.columns;
    }
}

STAGE(list_corners, void) { list_tile(t, true); }
STAGE(list_byte_corners, void) { list_tile(t, false); }

/* The image is cut into square cells, with a ring of empty ones around it. A cell is at least `min_distance`
 * wide, and at least 8, as smaller ones would make the grid too large for the cache. */
INLINE size_t cell_side(const space_corners_params *p) {
    return fmin(fmax(ceil(p->min_distance), 8), UINT32_MAX);
}
INLINE size_t cells_along(const space_corners_params *p, size_t pixels) { return pixels / cell_side(p) + 3; }

/* `lists` starts as zeros. It has the next entry for each corner, and then the first for each cell. */
EXPORT_SIZE(corner_lists_bytes, space_corners_params) {
    return (p->count + cells_along(p, p->height) * cells_along(p, p->width)) * sizeof(uint32_t);
}

/* Keeps each corner that is not near an earlier one. Each cell has a list of those kept, counted from 1. */
KERNEL(space_corners, space_corners_params) {
    (void)begin, (void)end;
    const uint64_t *keys = address_of(run, p->keys);
    uint32_t *links = address_of(run, p->lists), *cells = links + p->count, kept = 0;
    const size_t side = cell_side(p), cells_per_row = cells_along(p, p->width);
    float(*corners)[3] = address_of(run, p->corners);
    const double min_square = p->min_distance * p->min_distance;
    for (size_t i = 0; i < p->count; i++) {
        const uint32_t y = (uint32_t)keys[i] / p->width, x = (uint32_t)keys[i] % p->width;
        const float at_x = (float)(x + p->margin), at_y = (float)(y + p->margin);
        const uint32_t strength = flip_order((uint32_t)(keys[i] >> 32));
        corners[kept][0] = at_x, corners[kept][1] = at_y;
        memcpy(&corners[kept][2], &strength, sizeof strength);
        corners[kept][2] -= p->zero_point;
        if (min_square <= 1) { /* No two pixels are nearer than that. */
            kept++;
            continue;
        }
        uint32_t *around = cells + y / side * cells_per_row + x / side;
        bool is_near = false;
        for (size_t cell = 0; cell < 9 && !is_near; cell++) {
            for (uint32_t other = around[cell / 3 * cells_per_row + cell % 3]; other;
                 other = links[other - 1]) {
                const double dx = corners[other - 1][0] - at_x, dy = corners[other - 1][1] - at_y;
                is_near |= dx * dx + dy * dy < min_square;
            }
        }
        if (is_near) continue;
        links[kept++] = around[cells_per_row + 1];
        around[cells_per_row + 1] = kept;
    }
    *(uint32_t *)address_of(run, p->found) = kept;
}
