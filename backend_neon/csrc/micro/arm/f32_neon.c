/* The float32 tile for NEON. Each row of A takes a register, whose lanes are four steps of depth. */
#include "micro/generic/tile_f32.h"

/* In-order cores wait for a load that is used at once, so weights are loaded LEAD vectors early, and BATCH
 * at a time. In llvm-mca's models, a Cortex-A53 also waits at each change from multiplying to loading, and an
 * A55 at a load that follows a pair. These are the best orders that were tried there. */
#if defined(HAS_A53) && GEMM_MR == 1
enum { LEAD = 2, BATCH = 4, LOADS_PAIRS = false };
#elif defined(HAS_A53)
enum { LEAD = 1, BATCH = 6, LOADS_PAIRS = false };
#elif defined(HAS_A55)
enum { LEAD = 2, BATCH = 1, LOADS_PAIRS = false };
#else
enum { LEAD = 2, BATCH = 2, LOADS_PAIRS = true };
#endif

/* Loads the batch that starts at vector `first`, of the `count` that there are. */
INLINE void load_batch(vf32 *weights, const float *b, size_t first, size_t count) {
    if (!LOADS_PAIRS) {
        UNROLLED_FOR(n, BATCH)
            if (first + n < count) weights[first + n] = vf32_load_here(b + (first + n) * LANES);
    } else if (first < count) {
        vf32_load_pair_here(b + first * LANES, weights + first);
    }
}

INLINE void accumulate(tile sum, const float *const *a, size_t k, const float *b, size_t mr, size_t nv,
                       UNUSED bool ends_in_half) {
    vf32 x[GEMM_MR], weights[LANES * GEMM_NV];
    UNROLLED_FOR(w, LEAD) weights[w] = vf32_load_here(b + w * LANES);
    UNROLLED_FOR(i, mr) x[i] = vf32_load(a[i] + k);
    UNROLLED_FOR(w, LANES * nv) {
        if (w % BATCH == 0) load_batch(weights, b, w + LEAD, LANES * nv);
        UNROLLED_FOR(i, mr) vf32_accumulate_lane(&sum[i][w % nv], weights[w], x[i], w / nv);
    }
}
