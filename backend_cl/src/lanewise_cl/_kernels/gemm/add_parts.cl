/* Adds up, in a fixed order, the partial sums of a GEMM whose depth was split.
 * `partial` is (parts, count), and count = rows * cols. Grid: count / LANES. */
#include "common.h"
#include "gemm/sums.h"
#include "epilogue.h"

kernel void add_parts(INPUT(sum_t, partial), int parts, uint count, uint cols, FINISH_PARAMETERS) {
    const uint at = get_global_id(0) * LANES;
    if (at >= count) return;
    partial += partial_first + at;
#if LANES == 4
    sum4_t total = 0;
#pragma unroll 8
    for (int part = 0; part < parts; part++) total += *(global const sum4_t *)(partial + part * count);
    sum_t sums[LANES];
    vstore4(total, 0, sums);
#else
    sum_t sums[LANES] = {0};
    for (int part = 0; part < parts; part++) sums[0] += partial[part * count];
#endif
    FINISH(sums, at / cols, at % cols);
}
