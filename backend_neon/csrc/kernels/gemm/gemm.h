/* The float matrix product that convolutions, attention and recurrent layers share.
 *
 * A is read where it lies. B is packed into panels of GEMM_NR columns, one after another. A panel holds its
 * rows in order; the last panel is only as wide as its columns, rounded up to LANES with zeros. */
#pragma once
#include "vec/vec.h"

/* A tile keeps GEMM_MR rows of GEMM_NV vectors in registers, beside a row of B and an element of A. */
#if defined(ISA_NEON)
#define GEMM_MR 5 /* Each row of A takes a register too, whose lanes are four steps of depth. */
#define GEMM_NV 4
#elif REGISTERS >= 32
#define GEMM_MR 6
#define GEMM_NV 4
#else
#define GEMM_MR 6
#define GEMM_NV 2
#endif
#define GEMM_NR (GEMM_NV * LANES)
#define GEMM_DEPTH_BLOCK 512 /* So much of a panel stays in cache while the rows pass over it. */

/* c = clamp(bias + a * b + addend). Sizes and strides count floats. What is optional may be left zero. */
typedef struct {
    size_t rows, cols, depth;
    const float *a; /* rows x depth */
    size_t a_stride;
    const float *b; /* Packed. */
    float *c;       /* rows x cols; it may be the addend, and overlaps nothing else. */
    size_t c_stride;

    const float *bias;   /* Optional: cols */
    const float *addend; /* Optional: rows x cols */
    size_t addend_stride;
    bool clamps;
    float low, high;
    bool in_halves; /* Only where the CPU has "neon-fp16". */

    /* Optional, for convolutions: a row of A is `taps` pieces of `depth`, at these offsets from its start. */
    size_t taps;
    const size_t *tap_offsets;
    /* Optional: A's rows come in lines of `line_rows`, after each of which `line_gap` floats are skipped.
     * `first_in_line` is the place of the first row in its line. */
    size_t line_rows, first_in_line;
    ptrdiff_t line_gap;

    /* Optional hints. B is not in cache yet, so fetch it ahead of its use, and then whatever follows it; */
    bool b_is_cold;
    /* or else so many floats, which the next product will read, are to be fetched meanwhile. */
    const float *upcoming;
    size_t upcoming_floats;
    bool c_is_cold; /* And its addend. */
} product;

#define gemm BASE_ISA(gemm)
void gemm(const product *p);

/* One panel of at most GEMM_DEPTH_BLOCK rows, for `gemm`. */
void multiply_panel_in_halves(const product *p);

INLINE size_t gemm_packed_floats(size_t depth, size_t cols) { return depth * round_up(cols, LANES); }

#define gemm_pack BASE_ISA(gemm_pack)
/* Packs B from `depth` rows of `cols`, which start `stride` floats apart. */
void gemm_pack(float *packed, const float *b, size_t stride, size_t depth, size_t cols);

#define gemm_pack_transposed BASE_ISA(gemm_pack_transposed)
/* Packs B from its transpose: `cols` rows of `depth`. With `taps` above 1, as in a convolution's weights,
 * each of those is (depth / taps) x taps, and is packed tap by tap. */
void gemm_pack_transposed(float *packed, const float *b, size_t stride, size_t depth, size_t cols,
                          size_t taps);
