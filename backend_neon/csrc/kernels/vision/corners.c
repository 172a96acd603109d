/* The stages of the Harris detector after its gradients. The compiler vectorises these loops. */
#include <math.h>

#include "kernels/vision/corners_params.h"
#include "kernels/vision/stage.h"

INLINE float gradient(const void *row, size_t x, item_type type) {
    return type == ITEM_INT16 ? (float)((const int16_t *)row)[x] : (float)((const int32_t *)row)[x];
}

INLINE void sum_columns(image_tile t, size_t y, size_t count, size_t block, item_type type,
                        float *restrict xx, float *restrict yy, float *restrict xy) {
    for (size_t x = 0; x < count; x++) {
        float a = 0, b = 0, c = 0;
        UNROLLED_FOR(row, block) {
            const float gx = gradient(in_row(t, 0, y + row), x, type),
                        gy = gradient(in_row(t, 1, y + row), x, type);
            a = row ? a + gx * gx : gx * gx, b = row ? b + gy * gy : gy * gy, c = row ? c + gx * gy : gx * gy;
        }
        xx[x] = a, yy[x] = b, xy[x] = c;
    }
}

INLINE void respond(harris_params p, size_t count, size_t block, const float *xx, const float *yy,
                    const float *xy, float *restrict out) {
    for (size_t x = 0; x < count; x++) {
        float a = xx[x], b = yy[x], c = xy[x];
        UNROLLED_FOR(i, block - 1) a += xx[x + i + 1], b += yy[x + i + 1], c += xy[x + i + 1];
        const float strength = (a * b - c * c - p.sensitivity * ((a + b) * (a + b))) * p.gain;
        out[x] = strength > p.threshold ? strength : 0;
    }
}

/* Scratch holds three rows of column sums. */
INLINE size_t sums_bytes(const harris_params *p, size_t columns) {
    return 3 * round_up(columns + p->block_size - 1, 16) * sizeof(float);
}
STAGE_SCRATCH(harris_response, sums_bytes)

INLINE void harris_rows(harris_params p, image_tile t, size_t block) {
    const size_t reach = t.columns + block - 1, pitch = sums_bytes(&p, t.columns) / sizeof(float) / 3;
    float *xx = t.scratch, *yy = xx + pitch, *xy = yy + pitch;
    for (size_t y = 0; y < t.rows; y++) {
        if (p.type == ITEM_INT16)
            sum_columns(t, y, reach, block, ITEM_INT16, xx, yy, xy);
        else
            sum_columns(t, y, reach, block, ITEM_INT32, xx, yy, xy);
        respond(p, t.columns, block, xx, yy, xy, out_row(t, y));
    }
}

STAGE(harris_response, harris_params) {
    if (p->block_size == 3)
        harris_rows(*p, t, 3);
    else if (p->block_size == 5)
        harris_rows(*p, t, 5);
    else
        harris_rows(*p, t, 7);
}

/* Most of a thresholded response is 0, so whole steps are skipped. */
INLINE bool is_blank(const float *step) {
    uint32_t bits = 0;
    for (size_t x = 0; x < PIXELS; x++) bits |= ((const uint32_t *)step)[x];
    return !bits;
}

INLINE void suppress_step(const float *up, const float *at, const float *down, float *restrict out) {
    for (size_t x = 0; x < PIXELS; x++) {
        const float centre = at[x + 1];
        const bool holds =
            (centre >= up[x]) & (centre >= up[x + 1]) & (centre >= up[x + 2]) & (centre >= at[x]);
        const bool leads =
            (centre > at[x + 2]) & (centre > down[x]) & (centre > down[x + 1]) & (centre > down[x + 2]);
        out[x] = (holds & leads) ? centre : 0;
    }
}

STAGE(suppress_non_maxima, stencil_params) {
    for (size_t y = 0; y < t.rows; y++) {
        const float *up = in_row(t, 0, y), *at = in_row(t, 0, y + 1), *down = in_row(t, 0, y + 2);
        float *out = out_row(t, y);
        for (size_t x = 0; x < t.columns; x += PIXELS) {
            if (is_blank(at + x + 1))
                UNROLLED_FOR(i, 4) vu8_store(out + x + i * PIXELS / 4, vu8_splat(0));
            else
                suppress_step(up + x, at + x, down + x, out + x);
        }
    }
}

/* Maps a float's bits to a number that falls as the float rises, and back. */
INLINE uint32_t flip_order(uint32_t bits) { return bits >> 31 ? bits : bits ^ INT32_MAX; }

KERNEL(start_corner_list, corner_list_params) {
    (void)begin, (void)end;
    const uint64_t header[CORNER_LIST_HEADER] = {0, p->height, p->width};
    memcpy(address_of(run, p->list), header, sizeof header);
}

INLINE size_t keys_bytes(UNUSED const void *p, size_t columns) { return columns * sizeof(uint64_t); }
STAGE_SCRATCH(collect_corners, keys_bytes)

/* Appends the key of each pixel that is not 0 to the output, whose first entry counts them. Threads append
 * in any order, but keys are distinct and are sorted next. Scratch holds a row's keys. */
STAGE(collect_corners, void) {
    uint64_t *found = t.scratch, *keys = (uint64_t *)t.out[0];
    for (size_t y = 0; y < t.rows; y++) {
        const float *in = in_row(t, 0, y);
        size_t count = 0;
        for (size_t first = 0; first < t.columns; first += PIXELS) {
            const size_t end = min_size(first + PIXELS, t.columns);
            if (end - first == PIXELS && is_blank(in + first)) continue;
            for (size_t x = first; x < end; x++) {
                const uint32_t bits = ((const uint32_t *)in)[x];
                found[count] = (uint64_t)flip_order(bits) << 32 | ((t.y + y) * t.columns + x);
                count += bits << 1 != 0;
            }
        }
        if (count)
            memcpy(keys + CORNER_LIST_HEADER + __atomic_fetch_add(keys, count, __ATOMIC_RELAXED), found,
                   count * sizeof *found);
    }
}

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
        const uint32_t strength = flip_order((uint32_t)(keys[i] >> 32));
        corners[kept][0] = at_x, corners[kept][1] = at_y;
        memcpy(&corners[kept][2], &strength, sizeof strength);
        links[kept++] = around[cells_per_row + 1];
        around[cells_per_row + 1] = kept;
    }
    *(uint32_t *)address_of(run, p->found) = kept;
}
