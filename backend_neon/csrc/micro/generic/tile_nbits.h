/* The nbits microkernel, all but the `add_group` that the including file defines.
 *
 * Many rows go in tiles of GEMM_MR rows by GEMM_NV vectors, which are bound by arithmetic. A single row takes
 * the whole width of a panel, and is bound by memory. Both give the same floats. */
#pragma once
#include "micro/nbits.h"
#include "vec/bytes.h"

enum { MAX_VECTORS = 4 };

typedef struct {
    vf32 total[GEMM_MR][MAX_VECTORS];
    const byte_group *input[GEMM_MR]; /* The group that each row has come to. */
    const char *codes;                /* That group's, from the tile's first column. */
    const char *scales;               /* Its block's, likewise. */
    size_t units, unit_bytes;
    float_type floats;
} tile;

/* Adds the group's sums of products, times the weights' scale times the input's, to the totals. */
INLINE void add_group(tile *t, size_t rows, size_t vectors, size_t bits);

/* Arranges the totals as `add_group` wants them, and back. */
INLINE void swap_layout(tile *t, size_t rows, size_t vectors);
#if GEMM_KR != 8
INLINE void swap_layout(UNUSED tile *t, UNUSED size_t rows, UNUSED size_t vectors) {}
#endif

INLINE void load_scales(const tile *t, size_t vectors, vf32 scales[]) {
    if (t->floats == AS_BFLOAT16)
        UNROLLED_FOR(j, vectors) scales[j] = vf32_load_as(AS_BFLOAT16, t->scales, j);
    else if (t->floats == AS_FLOAT16)
        UNROLLED_FOR(j, vectors) scales[j] = vf32_load_as(AS_FLOAT16, t->scales, j);
    else
        UNROLLED_FOR(j, vectors) scales[j] = vf32_load_as(AS_FLOAT32, t->scales, j);
}

/* The end of `add_group`. */
INLINE void add_scaled(tile *t, size_t rows, size_t vectors, vsum sums[][MAX_VECTORS]) {
    vf32 scales[MAX_VECTORS];
    load_scales(t, vectors, scales);
    UNROLLED_FOR(i, rows) {
        const vf32 scale = vf32_splat(t->input[i]->scale);
        UNROLLED_FOR(j, vectors)
            t->total[i][j] = vf32_fma(vsum_to_f32(sums[i][j]), scales[j] * scale, t->total[i][j]);
    }
}

/* `add_group` takes the middle code for the zero point. This makes up for one that is not. */
INLINE void add_zero_points(tile *t, size_t rows, size_t vectors, size_t bits, const char *zero_points) {
    const float middle = (float)middle_code(bits);
    vf32 shifts[MAX_VECTORS];
    load_scales(t, vectors, shifts);
    UNROLLED_FOR(j, vectors) shifts[j] *= vf32_load_as(t->floats, zero_points, j) * (1.0f / middle) - 1.0f;
    swap_layout(t, rows, vectors);
    UNROLLED_FOR(i, rows) {
        const vf32 start = vf32_splat((float)t->input[i]->start * t->input[i]->scale);
        UNROLLED_FOR(j, vectors) t->total[i][j] = vf32_fma(shifts[j], start, t->total[i][j]);
    }
    swap_layout(t, rows, vectors);
}

/* The tile whose first result is at (row, col) of the panel's. */
INLINE void multiply_tile(const gemm_job *p, const panels *shape, const panel_map *map, size_t row,
                          size_t col, size_t rows, size_t vectors, size_t bits) {
    const size_t codes_offset = map->codes + col * UNIT * bits / 8, groups = map->groups;
    const size_t scales_offset = col * float_bytes(shape->floats), block_bytes = map->block_bytes;
    const size_t zero_points = shape->has_zero_points ? map->zero_points : 0;
    tile t;
    t.units = map->units, t.unit_bytes = map->unit_bytes, t.floats = shape->floats;
    UNROLLED_FOR(i, rows) {
        t.input[i] = (const byte_group *)p->a + (row + i) * p->a_stride;
        UNROLLED_FOR(j, vectors)
            t.total[i][j] = vf32_load((const float *)p->b + col + j * LANES) * t.input[i]->offset;
    }
    swap_layout(&t, rows, vectors);
    const char *block = (const char *)p->b + map->first_block, *end = block + map->blocks * block_bytes;
    for (; block != end; block += block_bytes) {
        t.scales = block + scales_offset, t.codes = block + codes_offset;
        if (rows == 1) prefetch_stream(block, vectors * LANES * sizeof(float));
        size_t left = groups;
        do {
            if (rows == 1) prefetch_stream(t.codes, vectors * LANES * GROUP * bits / 8);
            add_group(&t, rows, vectors, bits);
            if (zero_points) add_zero_points(&t, rows, vectors, bits, t.scales + zero_points);
            UNROLLED_FOR(i, rows) t.input[i]++;
            t.codes += GROUP / UNIT * t.unit_bytes;
        } while (--left);
    }
    swap_layout(&t, rows, vectors);
    UNROLLED_FOR(i, rows)
        UNROLLED_FOR(j, vectors) finish_vector(p, row + i, col + j * LANES, t.total[i][j]);
}

/* A function for each size of tile and of code. */
#define DEFINE(name, rows, vectors)                                                                          \
    NOINLINE void name(const gemm_job *restrict p, const panels *shape, const panel_map *map, size_t row,    \
                       size_t col) {                                                                         \
        if (shape->bits == 4)                                                                                \
            multiply_tile(p, shape, map, row, col, rows, vectors, 4);                                        \
        else                                                                                                 \
            multiply_tile(p, shape, map, row, col, rows, vectors, 8);                                        \
    }
DEFINE(nbits_tile, GEMM_MR, GEMM_NV)
DEFINE(nbits_row_4, 1, 4)
DEFINE(nbits_row_2, 1, 2)
DEFINE(nbits_row_1, 1, 1)

/* One row, from vector `j` of the columns on. */
INLINE void multiply_row(const gemm_job *p, const panels *shape, const panel_map *map, size_t row, size_t j) {
    const size_t left = ceil_div(p->cols, LANES) - j;
    if (left == 4) nbits_row_4(p, shape, map, row, j * LANES);
    if (left & 2) nbits_row_2(p, shape, map, row, j * LANES);
    if (left & 1) nbits_row_1(p, shape, map, row, (j + left - 1) * LANES);
}

EXPORT void ISA(lw_tile_nbits)(const gemm_job *p, const panels *shape, const panel_map *map) {
    const size_t vectors = ceil_div(p->cols, LANES), tiles = p->rows / GEMM_MR;
    const size_t panel_floats = (map->first_block + map->blocks * map->block_bytes) / sizeof(float);
    const size_t share =
        tiles ? ceil_div(panel_floats, tiles) : 0; /* Of the next panel, for each to fetch. */
    for (size_t i = 0; i < tiles; i++) {
        prefetch_floats((const float *)p->b + panel_floats + i * share, share);
        UNROLLED_FOR(row, GEMM_MR)
            prefetch_floats((float *)p->c + (i * GEMM_MR + row) * p->c_stride, p->cols);
        size_t j = 0;
        for (; j + GEMM_NV <= vectors; j += GEMM_NV) nbits_tile(p, shape, map, i * GEMM_MR, j * LANES);
        for (size_t row = 0; j < vectors && row < GEMM_MR; row++)
            multiply_row(p, shape, map, i * GEMM_MR + row, j);
    }
    for (size_t row = tiles * GEMM_MR; row < p->rows; row++) multiply_row(p, shape, map, row, 0);
}
