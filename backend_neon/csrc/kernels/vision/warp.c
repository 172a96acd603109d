/* The warps and `remap`: each finds the positions of a block of results, and hands them to a sampler.
 *
 * A warp goes down each column of blocks, so that what a rotation reads stays in the level 1 cache. */
#include "kernels/vision/sampler.h"
#include "vec/shuffles.h"

/* Some rows of one result. The `first` of them is at `start`. */
typedef struct {
    uint8_t *start;
    size_t stride_bytes, first, end;
} result_rows;

/* Also fetches the block after it, which a later column will write. */
INLINE uint8_t *block_start(result_rows rows, const sampler *image, size_t y, size_t x) {
    uint8_t *start = rows.start + (y - rows.first) * rows.stride_bytes + x * image->pixel_bytes;
    for (size_t line = 1; line <= image->pixel_bytes; line++)
        __builtin_prefetch((void *)((uintptr_t)start + BLOCK * (image->pixel_bytes + line) - 1), 1, 2);
    return start;
}

/* A matrix from a file may be anything, so products wrap. */
INLINE uint64_t affine_term(int64_t factor, size_t position, uint64_t start) {
    return (uint64_t)factor * position + start;
}

/* The positions that the columns from `x` have in a row where the matrix's other terms are 0. Columns past
 * the last repeat it, so that they take no slower path than it does. */
static void affine_columns(const warp_params *p, const sampler *image, const int64_t matrix[2][3], size_t x,
                           positions *restrict columns) {
    UNROLLED_FOR(axis, 2)
        for (size_t i = 0; i < BLOCK; i++) {
            const uint64_t term = affine_term(matrix[axis][0], min_size(x + i, p->size[1] - 1), 0);
            columns->pixel[axis][i] = (int32_t)(term >> MATRIX_BITS);
            columns->fraction[axis][i] = (uint32_t)term >> (MATRIX_BITS - p->fraction_bits);
        }
    for (size_t i = 0; i < BLOCK; i++)
        columns->offset[i] = offset_of(image, columns->pixel[0][i], columns->pixel[1][i]);
}

/* What a row adds to the positions of its columns, along x and y. */
typedef struct {
    uint32_t pixel[2], fraction[2], fraction_bits;
} row_start;

INLINE row_start affine_row(const warp_params *p, const int64_t matrix[2][3], size_t y) {
    const uint64_t half = (uint64_t)p->is_nearest << (MATRIX_BITS - 1);
    row_start row = {.fraction_bits = p->fraction_bits};
    UNROLLED_FOR(axis, 2) {
        const uint64_t term = affine_term(matrix[axis][1], y, matrix[axis][2] + half);
        row.pixel[axis] = term >> MATRIX_BITS;
        row.fraction[axis] = (uint32_t)term >> (MATRIX_BITS - p->fraction_bits);
    }
    return row;
}

INLINE uint32_t carry(const positions *columns, row_start row, size_t axis, size_t i) {
    return (columns->fraction[axis][i] + row.fraction[axis]) >> row.fraction_bits;
}

INLINE uint32_t affine_pixel(const positions *columns, row_start row, size_t axis, size_t i) {
    return columns->pixel[axis][i] + row.pixel[axis] + carry(columns, row, axis, i);
}

/* A block's positions lie on a line, so its two ends tell whether all are inside, or all beyond one side. */
INLINE whereabouts judge_by_ends(const sampler *image, const positions *columns, row_start row) {
    uint32_t farthest[2];
    bool is_beyond = false;
    UNROLLED_FOR(axis, 2) {
        const int32_t a = affine_pixel(columns, row, axis, 0),
                      b = affine_pixel(columns, row, axis, BLOCK - 1);
        farthest[axis] = max_size((uint32_t)a, (uint32_t)b);
        is_beyond |= (a < -1 && b < -1) || (a >= image->sides[axis] && b >= image->sides[axis]);
    }
    if (is_inside(image, farthest[0], farthest[1])) return ALL_INSIDE;
    return is_beyond && image->outside == OUTSIDE_CONSTANT ? ALL_CONSTANT : NOT_KNOWN;
}

INLINE void affine_positions(const sampler *image, const positions *columns, row_start row,
                             positions *restrict at) {
    const uint32_t start = offset_of(image, row.pixel[0], row.pixel[1]);
    if (at->known == ALL_INSIDE)
        for (size_t i = 0; i < BLOCK; i++)
            at->offset[i] = start + columns->offset[i] +
                            (-carry(columns, row, 0, i) & (uint32_t)image->pixel_bytes) +
                            (-carry(columns, row, 1, i) & (uint32_t)image->stride_bytes);
    else
        UNROLLED_FOR(axis, 2)
            for (size_t i = 0; i < BLOCK; i++)
                at->pixel[axis][i] = (int32_t)affine_pixel(columns, row, axis, i);
    UNROLLED_FOR(axis, 2)
        for (size_t i = 0; i < BLOCK; i++)
            at->fraction[axis][i] =
                (columns->fraction[axis][i] + row.fraction[axis]) & ((1u << row.fraction_bits) - 1);
}

static void warp_affine(const warp_params *p, const sampler *image, const void *given, result_rows rows) {
    const int64_t(*matrix)[3] = given, steepest = (int64_t)(FARTHEST / BLOCK) << MATRIX_BITS;
    bool is_straight = true; /* With longer steps, positions could wrap within a block. */
    UNROLLED_FOR(axis, 2) is_straight &= -steepest < matrix[axis][0] && matrix[axis][0] < steepest;
    positions columns, at;
    for (size_t x = 0; x < p->size[1]; x += BLOCK) {
        affine_columns(p, image, matrix, x, &columns);
        for (size_t y = rows.first; y < rows.end; y++) {
            const row_start row = affine_row(p, matrix, y);
            at.known = is_straight ? judge_by_ends(image, &columns, row) : NOT_KNOWN;
            if (at.known != ALL_CONSTANT) affine_positions(image, &columns, row, &at);
            sample_block(image, &at, block_start(rows, image, y, x), p->size[1] - x, y);
        }
    }
}

/* Stores LANES float positions along one axis, from the block's `i`th on. */
INLINE void store_positions(const warp_params p, vf32 position, positions *at, size_t axis, size_t i) {
    const vf32 near = vf32_clamp(position, vf32_splat(-FARTHEST), vf32_splat(FARTHEST));
    const vf32 pixel = p.is_nearest ? vf32_round(near) : vf32_floor(near);
    const vf32 fraction = vf32_round((near - pixel) * (float)(1 << p.fraction_bits));
    const vmask is_finite = vf32_equal(position - position, vf32_zero());
    vf32_store_ints(at->pixel[axis] + i, vf32_select(is_finite, pixel, vf32_splat(NOWHERE)));
    vf32_store_ints(at->fraction[axis] + i, vf32_select(is_finite, fraction, vf32_zero()));
}

static void warp_perspective(const warp_params *params, const sampler *image, const void *given,
                             result_rows rows) {
    const warp_params p = *params;
    float matrix[3][3], columns[BLOCK];
    memcpy(matrix, given, sizeof matrix);
    positions at = {.known = NOT_KNOWN};
    for (size_t x = 0; x < p.size[1]; x += BLOCK) {
        for (size_t i = 0; i < BLOCK; i++) columns[i] = (float)(int32_t)min_size(x + i, p.size[1] - 1);
        for (size_t y = rows.first; y < rows.end; y++) {
            for (size_t i = 0; i < BLOCK; i += LANES) {
                vf32 sums[3];
                UNROLLED_FOR(k, 3)
                    sums[k] = matrix[k][0] * vf32_load(columns + i) +
                              (matrix[k][1] * (float)(int32_t)y + matrix[k][2]);
                UNROLLED_FOR(axis, 2) store_positions(p, sums[axis] / sums[2], &at, axis, i);
            }
            sample_block(image, &at, block_start(rows, image, y, x), p.size[1] - x, y);
        }
    }
}

/* The inputs are the image and the inverse matrices. A tile is whole rows. */
INLINE void warp_tile(const warp_params *p, image_tile t, size_t matrix_bytes,
                      void (*warp)(const warp_params *, const sampler *, const void *, result_rows)) {
    const sampler image = sampler_of(p, t.in[0], t.in_stride_bytes[0]);
    if (!p->is_batch) {
        warp(p, &image, t.in[1], (result_rows){t.out[0], t.out_stride_bytes[0], t.y, t.y + t.rows});
        return;
    }
    for (size_t nth = 0; nth < t.rows; nth++) {
        const result_rows all = {out_row(t, nth), p->size[1] * image.pixel_bytes, 0, p->size[0]};
        warp(p, &image, t.in[1] + (t.y + nth) * matrix_bytes, all);
    }
}

STAGE(warp_affine, warp_params) { warp_tile(p, t, sizeof(int64_t[2][3]), warp_affine); }
STAGE(warp_perspective, warp_params) { warp_tile(p, t, sizeof(float[3][3]), warp_perspective); }

/* The inputs are the image and the two maps. It goes along rows, as the maps are most of what it reads. */
STAGE(remap, warp_params) {
    const warp_params own = *p;
    const sampler image = sampler_of(p, t.in[0], t.in_stride_bytes[0]);
    positions at = {.known = NOT_KNOWN};
    for (size_t y = 0; y < t.rows; y++)
        for (size_t x = 0; x < t.columns; x += BLOCK) {
            const size_t remaining = t.columns - x;
            UNROLLED_FOR(axis, 2) {
                const float *map = (const float *)in_row(t, 1 + axis, y) + x;
                float last[BLOCK];
                prefetch_floats(map + 8 * BLOCK, BLOCK);
                if (remaining < BLOCK) {
                    for (size_t i = 0; i < BLOCK; i++) last[i] = map[min_size(i, remaining - 1)];
                    map = last;
                }
                for (size_t i = 0; i < BLOCK; i += LANES)
                    store_positions(own, vf32_load(map + i), &at, axis, i);
            }
            sample_block(&image, &at, (uint8_t *)out_row(t, y) + x * image.pixel_bytes, remaining, y);
        }
}
