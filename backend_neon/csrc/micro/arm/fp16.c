/* The microkernel for Armv8.2's fp16, which does twice the work in each instruction.
 *
 * Tensors and packed weights stay in float32, and are narrowed on the way in. Sums move to float32 after
 * every few steps of depth, so their error does not grow with the depth. */
#include "kernels/gemm/gemm.h"

enum {
    FP16_LANES = 8,
    VECTORS = GEMM_NR / FP16_LANES,
    MAX_SUMMED = 64, /* Steps of depth, in fp16. */
};

typedef float16x8_t vf16;
typedef vf16 fp16_tile[GEMM_MR][VECTORS];
typedef vf32 float_tile[GEMM_MR][GEMM_NV];

INLINE vf16 narrowed(vf32 low, vf32 high) { return vcvt_high_f16_f32(vcvt_f16_f32(low), high); }

static void narrow_panel(const gemm_job *p, vf16 (*panel)[VECTORS]) {
    const size_t nv = ceil_div(p->cols, LANES);
    for (size_t k = 0; k < p->taps * p->depth; k++) {
        vf32 row[GEMM_NV];
        UNROLLED_FOR(j, GEMM_NV)
            row[j] = vf32_load((const float *)p->b + (k * nv + min_size(j, nv - 1)) * LANES);
        UNROLLED_FOR(j, VECTORS) panel[k][j] = narrowed(row[2 * j], row[2 * j + 1]);
    }
}

/* A lane's number must be a literal. */
#define ADD_LANE(lane)                                                                                       \
    UNROLLED_FOR(j, VECTORS) {                                                                               \
        const vf32 weights = next;                                                                           \
        if ((lane)*VECTORS + j + 1 < FP16_LANES * VECTORS) next = vf32_load_here(&b[lane][j] + 1);           \
        UNROLLED_FOR(i, GEMM_MR)                                                                             \
            __asm__ volatile("fmla %0.8h, %1.8h, %2.h[" #lane "]"                                            \
                             : "+w"(sum[i][j])                                                               \
                             : "w"(weights), "x"(x[i]));                                                     \
    }

INLINE void add_vectors(fp16_tile sum, const float *const *a, size_t k, vf16 (*b)[VECTORS]) {
    vf32 next = vf32_load_here(b);
    vf16 x[GEMM_MR];
    UNROLLED_FOR(i, GEMM_MR) x[i] = narrowed(vf32_load(a[i] + k), vf32_load(a[i] + k + LANES));
    ADD_LANE(0);
    ADD_LANE(1);
    ADD_LANE(2);
    ADD_LANE(3);
    ADD_LANE(4);
    ADD_LANE(5);
    ADD_LANE(6);
    ADD_LANE(7);
}

/* Adds the depth from `k` to `end` of one tap. */
NOINLINE void add_stretch(float_tile total, const float *const *rows, size_t k, size_t end,
                          vf16 (*b)[VECTORS]) {
    const float *a[GEMM_MR];
    fp16_tile sum;
    UNROLLED_FOR(i, GEMM_MR) {
        a[i] = rows[i];
        UNROLLED_FOR(j, VECTORS) sum[i][j] = vdupq_n_f16(0);
    }
    for (; k + FP16_LANES <= end; k += FP16_LANES, b += FP16_LANES) add_vectors(sum, a, k, b);
    for (; k < end; k++, b++)
        UNROLLED_FOR(i, GEMM_MR)
            UNROLLED_FOR(j, VECTORS) sum[i][j] = vfmaq_n_f16(sum[i][j], b[0][j], (float16_t)a[i][k]);
    UNROLLED_FOR(i, GEMM_MR)
        UNROLLED_FOR(j, VECTORS) {
            total[i][2 * j] += vcvt_f32_f16(vget_low_f16(sum[i][j]));
            total[i][2 * j + 1] += vcvt_high_f32_f16(sum[i][j]);
        }
}

static void finish_row(const gemm_job *p, const vf32 *total, size_t row) {
    for (size_t col = 0; col < p->cols; col += LANES) finish_vector(p, row, col, total[col / LANES]);
}

EXPORT void ISA(lw_tile_fp16)(const gemm_job *p) {
    vf16 panel[GEMM_DEPTH_BLOCK][VECTORS];
    narrow_panel(p, panel);
    const float *next = p->a;
    for (size_t row = 0, in_line = p->first_in_line; row < p->rows; row += GEMM_MR) {
        const size_t count = min_size(GEMM_MR, p->rows - row);
        const float *a[GEMM_MR]; /* Rows beyond the last repeat the tile's first. */
        for (size_t i = 0; i < GEMM_MR; i++) {
            a[i] = i < count ? next : a[0];
            next += p->a_stride;
            if (++in_line == p->line_rows) in_line = 0, next += p->line_gap;
        }
        float_tile total = {0};
        for (size_t tap = 0; tap < p->taps; tap++)
            for (size_t k = 0, start = p->tap_offsets[tap]; k < p->depth; k += MAX_SUMMED)
                add_stretch(total, a, start + k, start + min_size(k + MAX_SUMMED, p->depth),
                            panel + tap * p->depth + k);
        for (size_t i = 0; i < count; i++) finish_row(p, total[i], row + i);
    }
}
