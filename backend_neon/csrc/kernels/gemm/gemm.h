/* One GEMM, or a block of one: what the driver hands to a format, and other kernels to `gemm`.
 *
 * A is read where it lies. B is packed into panels of GEMM_NR columns, one after another. A float panel holds
 * its rows in order; the last panel is only as wide as its columns, rounded up to LANES with zeros. */
#pragma once
#include "vec/vec.h"

/* The build defines GEMM_MR, GEMM_NV and GEMM_KR, from a row of micro/table.c. */
#define GEMM_NR (GEMM_NV * LANES)
#define GEMM_STEP 4          /* Of depth, in one turn of a float tile's inner loop. */
#define GEMM_DEPTH_BLOCK 512 /* So much of a float panel stays in cache while the rows pass over it. */

/* c = clamp(bias + a * b + addend). Sizes and strides count items. What is optional may be left zero. */
typedef struct {
    size_t rows, cols, depth;
    const void *a; /* rows x depth */
    size_t a_stride;
    const void *b; /* Packed. */
    void *c;       /* rows x cols; it may be the addend, and overlaps nothing else. */
    size_t c_stride;

    const float *bias;  /* Optional: cols */
    const void *addend; /* Optional: rows x cols */
    size_t addend_stride;
    bool clamps;
    float low, high;

    /* Optional, for convolutions: a row of A is `taps` pieces of `depth`, at these offsets from its start. */
    size_t taps;
    const size_t *tap_offsets;
    /* Optional: A's rows come in lines of `line_rows`, after each of which `line_gap` items are skipped.
     * `first_in_line` is the place of the first row in its line. */
    size_t line_rows, first_in_line;
    ptrdiff_t line_gap;

    /* Optional hints for prefetching. A cold operand is not in cache yet. If B is not cold, the tiles fetch
     * the `upcoming` items instead, which the next job will read. */
    bool b_is_cold, c_is_cold;
    const void *upcoming;
    size_t upcoming_items;

    const void *tile;  /* Optional: a microkernel other than the usual one. */
    size_t row, col;   /* Only for a format: where c starts in the whole result. */
    bool has_new_rows; /* Likewise: false if this thread's scratch still holds what it made of them. */
} gemm_job;

/* Asks for weights that are read just once, far enough ahead to hide the latency of memory. Past the end of
 * one layer's come the next layer's. On Zen 5, 4 to 8 KB ahead gives the most. */
INLINE void prefetch_stream(const void *reading, size_t size_bytes) {
    enum { AHEAD_BYTES = 6 << 10 };
    UNROLLED_FOR(line, ceil_div(size_bytes, 64))
        __builtin_prefetch((const void *)((uintptr_t)reading + AHEAD_BYTES + 64 * line));
}

/* Stores a vector of a job's float results, from its sums of products. */
INLINE void finish_vector(const gemm_job *job, size_t row, size_t col, vf32 y) {
    const size_t count = job->cols - col;
    if (job->bias) y += vf32_load_up_to(job->bias + col, count);
    if (job->addend) y += vf32_load_up_to((const float *)job->addend + row * job->addend_stride + col, count);
    if (job->clamps) y = vf32_clamp(y, vf32_splat(job->low), vf32_splat(job->high));
    vf32_store_up_to((float *)job->c + row * job->c_stride + col, y, count);
}

/* A float microkernel does all rows of one panel, which is at most GEMM_DEPTH_BLOCK deep. */
typedef void tile_f32(const gemm_job *panel);
EXPORT tile_f32 BASE_ISA(lw_tile_f32);

#define gemm BASE_ISA(gemm)
/* In float32. */
void gemm(const gemm_job *job);

INLINE size_t gemm_packed_floats(size_t depth, size_t cols) { return depth * round_up(cols, LANES); }

#define gemm_pack BASE_ISA(gemm_pack)
/* Packs B: `depth` rows of `cols`, which start `stride` floats apart. */
void gemm_pack(float *packed, const float *b, size_t stride, size_t depth, size_t cols);

#define gemm_pack_transposed BASE_ISA(gemm_pack_transposed)
/* Packs B from its transpose: `cols` rows of `depth`, which start `stride` floats apart. With `taps` above 1,
 * as in a convolution's weights, each of those is (depth / taps) x taps, and is packed tap by tap. */
void gemm_pack_transposed(float *packed, const float *b, size_t stride, size_t depth, size_t cols,
                          size_t taps);
