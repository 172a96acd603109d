/* The float32 tile for any instruction set. */
#include "micro/generic/tile_f32.h"

INLINE void accumulate(tile sum, const float *const *a, size_t k, const float *b, size_t mr, size_t nv,
                       bool ends_in_half) {
    accumulate_steps(sum, a, k, b, GEMM_STEP, mr, nv, ends_in_half);
}
