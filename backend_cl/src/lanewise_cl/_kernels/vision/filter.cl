/* saturate(trunc((bias + sum of weights * pixels) / divisor)) */
#include "vision/stencil.h"

kernel void filter(INPUT(X, x), TENSOR(Y, y), const Stencil s, global const int *weights, int bias, int divisor) {
    if (step_x() >= s.row_elements) return;
    int4 sum = bias;
    EACH_TAP(j, i) sum += weights[j * s.width + i] * convert_int4(taps(x + x_first, s, j, i));
    store_step(y + y_first, s, JOIN(JOIN(convert_, Y), 4_sat)(sum / divisor));
}
