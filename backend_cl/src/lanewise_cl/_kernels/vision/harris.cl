/* The Harris response, in the operator's order of rounding. */
#pragma OPENCL FP_CONTRACT OFF
#include "vision/stencil.h"

kernel void harris(INPUT(X, gx), TENSOR(Y, y), const Stencil s, INPUT(X, gy), float sensitivity, float gain,
                   float threshold) {
    if (step_x() >= s.row_elements) return;
    float4 a = 0, b = 0, c = 0;
    for (int i = 0; i < s.width; i++) {
        float4 xx = 0, yy = 0, xy = 0;
        for (int j = 0; j < s.height; j++) {
            const float4 dx = convert_float4(taps(gx + gx_first, s, j, i));
            const float4 dy = convert_float4(taps(gy + gy_first, s, j, i));
            xx += dx * dx, yy += dy * dy, xy += dx * dy;
        }
        a += xx, b += yy, c += xy;
    }
    const float4 strength = (a * b - c * c - sensitivity * ((a + b) * (a + b))) * gain;
    store_step(y + y_first, s, select((float4)0, strength, strength > threshold));
}
