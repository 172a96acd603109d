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

/* Reads `count` floats as several streams, as one alone leaves the memory system partly idle. */
float read_floats(const float *x, size_t count) {
    enum { STREAMS = 4 };
    const size_t length = count / (STREAMS * LANES) * LANES;
    vf32 sums[STREAMS];
    UNROLLED_FOR(i, STREAMS) sums[i] = vf32_splat(0);
    for (size_t at = 0; at < length; at += LANES)
        UNROLLED_FOR(i, STREAMS) sums[i] += vf32_load(x + i * length + at);
    return vf32_sum(sums[0] + sums[1] + sums[2] + sums[3]);
}
