/* The narrow tile for Armv8.0. */
#include "micro/generic/narrow.h"

/* One step of depth. A lane's number must be a literal. */
#define ADD_LANE(lane)                                                                                       \
    do {                                                                                                     \
        const int8x16_t bytes = vld1q_s8(t->weights + (lane)*GEMM_NR);                                       \
        const int16x8_t halves[2] = {vmovl_s8(vget_low_s8(bytes)), vmovl_high_s8(bytes)};                    \
        UNROLLED_FOR(j, 2)                                                                                   \
            UNROLLED_FOR(i, rows) {                                                                          \
                vsum *sum = t->sum[i] + 2 * j;                                                               \
                sum[0] = vmlal_laneq_s16(sum[0], vget_low_s16(halves[j]), factors[i], lane);                 \
                sum[1] = vmlal_high_laneq_s16(sum[1], halves[j], factors[i], lane);                          \
            }                                                                                                \
    } while (0)

INLINE void add_lanes(tile *t, size_t rows, size_t k) {
    vfactors factors[MAX_ROWS];
    UNROLLED_FOR(i, rows) factors[i] = vfactors_load(t->row[i] + k);
    if (rows == 1) prefetch_stream(t->weights, DOT_LANES * GEMM_NR);
    ADD_LANE(0);
    ADD_LANE(1);
    ADD_LANE(2);
    ADD_LANE(3);
    ADD_LANE(4);
    ADD_LANE(5);
    ADD_LANE(6);
    ADD_LANE(7);
    t->weights += DOT_LANES * GEMM_NR;
}

INLINE void add_tap(tile *t, size_t rows, size_t vectors, size_t k, size_t end) {
    _Static_assert(GEMM_NR == 16, "a step of a whole panel is one vector of bytes");
    for (; vectors == GEMM_NV && k + DOT_LANES <= end; k += DOT_LANES) add_lanes(t, rows, k);
    add_steps(t, rows, vectors, k, end, false);
}
