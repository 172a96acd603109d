/* The microkernel for Armv8.2's fp16, which does twice the work in each instruction.
 *
 * The weights were packed in fp16. Tensors stay in float32, and are narrowed on the way in. Sums move to
 * float32 after every few steps of depth, so their error does not grow with the depth. */
#include "kernels/gemm/gemm.h"

enum {
    FP16_LANES = 8,
    VECTORS = GEMM_NR / FP16_LANES,
    MAX_SUMMED = 64, /* Steps of depth, in fp16. */
};

typedef float16x8_t vf16;
typedef vf16 fp16_tile[GEMM_MR][VECTORS];
typedef vf32 float_tile[GEMM_MR][GEMM_NV];

/* A panel is `nv` vectors of float32 wide, so its last vector of fp16 may be half full. */
INLINE size_t vectors_for(size_t nv) { return ceil_div(nv, 2); }

/* Vector `w` of the weights, counted through the steps of depth. */
INLINE vf16 load_weights(const float16_t *b, size_t w, size_t nv) {
    const size_t step = w / vectors_for(nv), j = w % vectors_for(nv);
    const float16_t *from = b + step * nv * LANES + j * FP16_LANES;
    return 2 * j + 1 < nv ? (vf16)vf32_load_here(from) : vcombine_f16(vld1_f16(from), vdup_n_f16(0));
}

INLINE vf16 narrowed(vf32 low, vf32 high) { return vcvt_high_f16_f32(vcvt_f16_f32(low), high); }

/* A lane's number must be a literal. */
#define ADD_LANE(lane)                                                                                       \
    UNROLLED_FOR(j, vectors) {                                                                               \
        const vf16 weights = next;                                                                           \
        const size_t w = (lane)*vectors + j;                                                                 \
        if (w + 1 < FP16_LANES * vectors) next = load_weights(b, w + 1, nv);                                 \
        UNROLLED_FOR(i, GEMM_MR)                                                                             \
            __asm__ volatile("fmla %0.8h, %1.8h, %2.h[" #lane "]"                                            \
                             : "+w"(sum[i][j])                                                               \
                             : "w"(weights), "x"(x[i]));                                                     \
    }

INLINE void add_vectors(fp16_tile sum, const float *const *a, size_t k, const float16_t *b, size_t nv) {
    const size_t vectors = vectors_for(nv);
    vf16 next = load_weights(b, 0, nv), x[GEMM_MR];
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
INLINE void add_stretch(float_tile total, const float *const *rows, size_t k, size_t end, const float16_t *b,
                        size_t nv) {
    const float *a[GEMM_MR];
    fp16_tile sum;
    UNROLLED_FOR(i, GEMM_MR) {
        a[i] = rows[i];
        UNROLLED_FOR(j, VECTORS) sum[i][j] = vdupq_n_f16(0);
    }
    for (; k + FP16_LANES <= end; k += FP16_LANES, b += FP16_LANES * nv * LANES)
        add_vectors(sum, a, k, b, nv);
    for (; k < end; k++, b += nv * LANES)
        UNROLLED_FOR(j, vectors_for(nv)) {
            const vf16 weights = load_weights(b, j, nv);
            UNROLLED_FOR(i, GEMM_MR) sum[i][j] = vfmaq_n_f16(sum[i][j], weights, (float16_t)a[i][k]);
        }
    UNROLLED_FOR(i, GEMM_MR)
        UNROLLED_FOR(j, nv)
            total[i][j] +=
                j % 2 ? vcvt_high_f32_f16(sum[i][j / 2]) : vcvt_f32_f16(vget_low_f16(sum[i][j / 2]));
}

typedef void stretch_function(float_tile total, const float *const *rows, size_t k, size_t end,
                              const float16_t *b);

#define DEFINE(nv)                                                                                           \
    static void stretch_##nv(float_tile total, const float *const *rows, size_t k, size_t end,               \
                             const float16_t *b) {                                                           \
        add_stretch(total, rows, k, end, b, nv);                                                             \
    }
DEFINE(1)
DEFINE(2)
DEFINE(3)
DEFINE(4)
static stretch_function *const STRETCHES[GEMM_NV] = {stretch_1, stretch_2, stretch_3, stretch_4};

static void finish_row(const gemm_job *p, const vf32 *total, size_t row) {
    for (size_t col = 0; col < p->cols; col += LANES) finish_vector(p, row, col, total[col / LANES]);
}

/* Does all rows of one panel, of any depth. */
EXPORT void ISA(lw_tile_fp16)(const gemm_job *p) {
    const size_t nv = ceil_div(p->cols, LANES);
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
                STRETCHES[nv - 1](total, a, start + k, start + min_size(k + MAX_SUMMED, p->depth),
                                  (const float16_t *)p->b + (tap * p->depth + k) * nv * LANES);
        for (size_t i = 0; i < count; i++) finish_row(p, total[i], row + i);
    }
}
