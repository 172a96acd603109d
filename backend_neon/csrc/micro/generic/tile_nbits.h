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
    const char *codes;                /* That group's codes, from the tile's first column. */
    const char *scales;               /* Its block's scales, likewise. */
    size_t units, unit_bytes;
    float_type floats;
} tile;

/* Adds the group's sums of products, times the weights' scale times the input's, to the totals.
 * For a single row, it also prefetches the stream of codes. */
INLINE void add_group(tile *t, size_t rows, size_t vectors, size_t bits);

/* Arranges the totals as `add_group` wants them, and back. */
INLINE void swap_layout(tile *t, size_t rows, size_t vectors);
#if GEMM_KR != 8
INLINE void swap_layout(UNUSED tile *t, UNUSED size_t rows, UNUSED size_t vectors) {}
#endif

INLINE void load_floats(const tile *t, const void *from, size_t vectors, vf32 to[]) {
    if (t->floats == AS_BFLOAT16)
        UNROLLED_FOR(j, vectors) to[j] = vf32_load_as(AS_BFLOAT16, from, j);
    else if (t->floats == AS_FLOAT16)
        UNROLLED_FOR(j, vectors) to[j] = vf32_load_as(AS_FLOAT16, from, j);
    else
        UNROLLED_FOR(j, vectors) to[j] = vf32_load_as(AS_FLOAT32, from, j);
}

/* The end of `add_group`. */
INLINE void add_scaled(tile *t, size_t rows, size_t vectors, vsum sums[][MAX_VECTORS]) {
    vf32 scales[MAX_VECTORS];
    load_floats(t, t->scales, vectors, scales);
    UNROLLED_FOR(i, rows) {
        const vf32 scale = vf32_splat(t->input[i]->scale);
        UNROLLED_FOR(j, vectors)
            t->total[i][j] = vf32_fma(vsum_to_f32(sums[i][j]), scales[j] * scale, t->total[i][j]);
    }
}

INLINE void start_input(tile *t, const gemm_job *p, size_t row, size_t rows) {
    UNROLLED_FOR(i, rows) t->input[i] = (const byte_group *)p->a + (row + i) * p->a_stride;
}

/* Every group of the panel, for the columns from `col` on. */
INLINE void add_blocks(tile *t, const char *block, const panel_map map, size_t col, size_t rows,
                       size_t vectors, size_t bits) {
    const size_t scales = col * float_bytes(t->floats), codes = map.codes + col * UNIT * bits / 8;
    for (const char *end = block + map.blocks * map.block_bytes; block != end; block += map.block_bytes) {
        t->scales = block + scales, t->codes = block + codes;
        if (rows == 1) prefetch_stream(block, vectors * LANES * sizeof(float));
        size_t left = map.groups;
        do {
            add_group(t, rows, vectors, bits);
            UNROLLED_FOR(i, rows) t->input[i]++;
            t->codes += GROUP / UNIT * t->unit_bytes;
        } while (--left);
    }
}

/* `add_group` takes the middle code for the zero point. This makes up for those that are not. */
INLINE void add_zero_points(tile *t, const char *block, const panel_map map, size_t col, size_t rows,
                            size_t vectors, size_t bits) {
    const float per_middle = 1.0f / (float)middle_code(bits);
    for (const char *end = block + map.blocks * map.block_bytes; block != end; block += map.block_bytes) {
        vf32 scales[MAX_VECTORS], zero_points[MAX_VECTORS];
        load_floats(t, block + col * float_bytes(t->floats), vectors, scales);
        load_floats(t, block + col * float_bytes(t->floats) + map.zero_points, vectors, zero_points);
        UNROLLED_FOR(j, vectors) scales[j] *= zero_points[j] * per_middle - 1.0f;
        for (size_t group = 0; group < map.groups; group++)
            UNROLLED_FOR(i, rows) {
                const vf32 start = vf32_splat(t->input[i]++->scaled_start);
                UNROLLED_FOR(j, vectors) t->total[i][j] = vf32_fma(scales[j], start, t->total[i][j]);
            }
    }
}

/* The tile whose first result is at (row, col) of the panel's. */
INLINE void multiply_tile(const gemm_job *p, const panels *shape, const panel_map *map, size_t row,
                          size_t col, size_t rows, size_t vectors, size_t bits) {
    const float *column_sums = (const float *)p->b + col;
    const char *blocks = (const char *)p->b + map->first_block;
    tile t;
    t.units = map->units, t.floats = shape->floats;
    t.unit_bytes = vectors == MAX_VECTORS ? vectors * LANES * UNIT * bits / 8 : map->unit_bytes;
    start_input(&t, p, row, rows);
    UNROLLED_FOR(i, rows)
        UNROLLED_FOR(j, vectors) t.total[i][j] = vf32_load(column_sums + j * LANES) * t.input[i]->offset;
    swap_layout(&t, rows, vectors);
    if (rows == 1 && vectors > 1 && map->groups == 1 && map->units == GROUP / UNIT) {
        /* Blocks of 32 are the commonest. Knowing that saves a single row a tenth of its instructions. */
        panel_map known = *map;
        known.groups = 1, t.units = GROUP / UNIT;
        add_blocks(&t, blocks, known, col, rows, vectors, bits);
    } else {
        add_blocks(&t, blocks, *map, col, rows, vectors, bits);
    }
    swap_layout(&t, rows, vectors);
    if (shape->has_zero_points) {
        start_input(&t, p, row, rows);
        add_zero_points(&t, blocks, *map, col, rows, vectors, bits);
    }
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
