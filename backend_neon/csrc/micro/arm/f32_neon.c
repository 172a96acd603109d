/* The float32 tile for NEON. Each row of A takes a register, whose lanes are four steps of depth. */
#include "micro/generic/tile_f32.h"

INLINE void accumulate(tile sum, const float *const *a, size_t k, const float *b, size_t mr, size_t nv,
                       UNUSED bool ends_in_half) {
    vf32 x[GEMM_MR], weights[LANES * GEMM_NV];
    UNROLLED_FOR(w, 2) weights[w] = vf32_load_here(b + w * LANES);
    UNROLLED_FOR(i, mr) x[i] = vf32_load(a[i] + k);
    UNROLLED_FOR(w, LANES * nv) {
        /* Loads run a pair ahead of their use, because in-order cores would wait for them. */
        if (w % 2 == 0 && w + 2 < LANES * nv) vf32_load_pair_here(b + (w + 2) * LANES, weights + w + 2);
        UNROLLED_FOR(i, mr) vf32_accumulate_lane(&sum[i][w % nv], weights[w], x[i], w / nv);
    }
}
