/* The most multiply-adds that one core can do: independent chains that never leave registers.
 * Build with VECTOR_BYTES set to the width of the instruction set. */
#include <stddef.h>

typedef float vector __attribute__((vector_size(VECTOR_BYTES)));

/* Enough chains to cover the latency of every FMA pipe, and few enough for AVX2's 16 registers. */
enum { CHAINS = VECTOR_BYTES == 32 ? 12 : 24, LANES = VECTOR_BYTES / sizeof(float) };

/* Returns the floating-point operations done. Writing `result` keeps the compiler from dropping them. */
double multiply_adds(size_t steps, float seed, float *result) {
    const vector a = seed + (vector){0}, b = a * 0.5f;
    vector sums[CHAINS];
    /* Every loop over `sums` is unrolled, or the compiler keeps it in memory. */
#pragma GCC unroll 24
    for (int i = 0; i < CHAINS; i++) sums[i] = a * (float)i;
    for (size_t step = 0; step < steps; step++) {
#pragma GCC unroll 24
        for (int i = 0; i < CHAINS; i++) {
#ifdef __aarch64__
            __asm__("fmla %0.4s, %1.4s, %2.4s" : "+w"(sums[i]) : "w"(a), "w"(b));
#else
            __asm__("vfmadd231ps %2, %1, %0" : "+v"(sums[i]) : "v"(a), "v"(b));
#endif
        }
    }
#pragma GCC unroll 24
    for (int i = 0; i < CHAINS; i++) *result += sums[i][0];
    return 2.0 * LANES * CHAINS * (double)steps;
}
