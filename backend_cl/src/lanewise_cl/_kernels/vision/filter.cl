/* saturate(trunc((bias + sum of weights * pixels) / divisor)), in the type SUM. Floats are only divided. */
#include "vision/stencil.h"

#define SUM4 JOIN(SUM, 4)

kernel void filter(INPUT(X, x), TENSOR(Y, y), const Stencil s, global const SUM *weights, SUM bias, SUM divisor) {
    if (step_x() >= s.row_elements) return;
    SUM4 sum = bias;
    EACH_TAP(j, i) {
        const SUM weight = weights[j * s.width + i];
        if (weight != 0) sum += weight * JOIN(convert_, SUM4)(taps(x + x_first, s, j, i));
    }
#if IS_FLOAT
    store_step(y + y_first, s, sum / divisor);
#else
    store_step(y + y_first, s, JOIN(JOIN(convert_, Y), 4_sat)(sum / divisor));
#endif
}
