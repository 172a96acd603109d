/* The arithmetic of a `window_axis`. */
#pragma once
#include "kernel.h"
#include "kernels/strips_params.h"
#include "kernels/window_params.h"

INLINE size_t extent_of(const window_axis *axis) { return (axis->kernel - 1) * axis->dilation + 1; }

/* How many inputs, padding included, so many outputs in a row read. */
INLINE size_t inputs_for(const window_axis *axis, size_t outputs) {
    return (outputs - 1) * axis->stride + extent_of(axis);
}

/* Where the first tap of an output lies. It is negative in the padding. */
INLINE ptrdiff_t origin_of(const window_axis *axis, size_t output) {
    return (ptrdiff_t)(output * axis->stride) - axis->before;
}

/* Which of `count` positions, `step` apart from `origin` on, lie in [0, size). */
INLINE span inside(ptrdiff_t origin, size_t count, size_t step, size_t size) {
    span s = {0, count};
    if (origin + (ptrdiff_t)((count - 1) * step) >= (ptrdiff_t)size)
        s.end = origin < (ptrdiff_t)size ? ceil_div(size - origin, step) : 0;
    if (origin < 0) s.first = min_size(ceil_div(-origin, step), s.end);
    return s;
}

/* The taps of an output that are not in the padding. */
INLINE span taps_inside(const window_axis *axis, size_t output) {
    return inside(origin_of(axis, output), axis->kernel, axis->dilation, axis->input);
}

/* How many of an output's taps lie in the image or its declared padding. */
INLINE size_t padded_taps(const window_axis *axis, size_t output) {
    const size_t padded = axis->before + axis->input + axis->after;
    return inside(output * axis->stride, axis->kernel, axis->dilation, padded).end;
}

/* A pixel of x. The address is only good to read if the pixel is inside the image. */
INLINE const float *input_pixel(const sliding *w, const context *run, size_t image, ptrdiff_t y,
                                ptrdiff_t x) {
    const size_t pixel = (image * w->down.input + y) * w->across.input + x;
    return (const float *)((uintptr_t)address_of(run, w->x) + pixel * w->x_stride * sizeof(float));
}

INLINE float *output_line(const sliding *w, const context *run, size_t line) {
    return (float *)address_of(run, w->y) + line * w->across.output * w->y_stride;
}
