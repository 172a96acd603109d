/* Keeps a pixel that is at least its four earlier neighbours and above its four later ones. */
#include "vision/stencil.h"

kernel void peaks(INPUT(X, x), TENSOR(Y, y), const Stencil s) {
    if (step_x() >= s.row_elements) return;
    const float4 centre = taps(x + x_first, s, 1, 1);
    int4 kept = -1;
    for (int at = 0; at < 4; at++) {
        kept &= centre >= taps(x + x_first, s, at / 3, at % 3);
        kept &= centre > taps(x + x_first, s, 2 - at / 3, 2 - at % 3);
    }
    store_step(y + y_first, s, select((float4)0, centre, kept));
}
