/* The most multiply-adds that one core can do: independent chains that never leave registers. */
#include "vec/vec.h"

/* Enough chains to cover the latency of every FMA pipe, and few enough to stay in registers. */
enum { CHAINS = REGISTERS * 3 / 4 };

/* Returns the floating-point operations done. Writing `result` keeps the compiler from dropping them. */
double multiply_adds(size_t steps, float seed, float *result) {
    const vf32 a = vf32_splat(seed), b = a * 0.5f;
    vf32 sums[CHAINS];
    UNROLLED_FOR(i, CHAINS) sums[i] = a * (float)i;
    for (size_t step = 0; step < steps; step++)
        UNROLLED_FOR(i, CHAINS) vf32_accumulate(&sums[i], a, b);
    UNROLLED_FOR(i, CHAINS) *result += vf32_sum(sums[i]);
    return 2.0 * LANES * CHAINS * (double)steps;
}
