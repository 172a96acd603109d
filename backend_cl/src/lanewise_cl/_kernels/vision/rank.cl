/* The minimum, the maximum and the median of each window. */
#include "vision/stencil.h"

kernel void erode(INPUT(X, x), TENSOR(Y, y), const Stencil s) {
    if (step_x() >= s.row_elements) return;
    uchar4 lowest = 255;
    EACH_TAP(j, i) lowest = min(lowest, taps(x + x_first, s, j, i));
    store_step(y + y_first, s, lowest);
}

kernel void dilate(INPUT(X, x), TENSOR(Y, y), const Stencil s) {
    if (step_x() >= s.row_elements) return;
    uchar4 highest = 0;
    EACH_TAP(j, i) highest = max(highest, taps(x + x_first, s, j, i));
    store_step(y + y_first, s, highest);
}

/* Finds the median a bit at a time, which needs no room to sort in. */
kernel void median(INPUT(X, x), TENSOR(Y, y), const Stencil s) {
    if (step_x() >= s.row_elements) return;
    int4 level = 0;
    for (int bit = 128; bit; bit >>= 1) {
        int4 below = 0;
        EACH_TAP(j, i) below -= convert_int4(taps(x + x_first, s, j, i)) < level + bit; /* True is -1. */
        level += (below <= s.height * s.width / 2) & bit;
    }
    store_step(y + y_first, s, convert_uchar4(level));
}
