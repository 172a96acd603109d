/* Linear and cubic Resize: down the columns into one row, which stays in cache, and then along that row. */
#include "kernels/movement/resample_params.h"
#include "vec/vec.h"

/* y = the weighted sum of `taps` runs of `count` floats, each of which starts at x + index * count. */
INLINE void blend(const float *x, const int64_t *indices, const float *weights, size_t taps,
                  float *restrict y, size_t count) {
    if (count < 4) {
        for (size_t i = 0; i < count; i++) {
            float sum = 0.0f;
            for (size_t k = 0; k < taps; k++) sum += weights[k] * x[(size_t)indices[k] * count + i];
            y[i] = sum;
        }
        return;
    }
    for (size_t i = 0; i < count; i += LANES) {
        vf32 sum = vf32_zero();
        for (size_t k = 0; k < taps; k++) {
            const vf32 tap = vf32_load_up_to(x + (size_t)indices[k] * count + i, count - i);
            sum = vf32_fma(vf32_splat(weights[k]), tap, sum);
        }
        vf32_store_up_to(y + i, sum, count - i);
    }
}

INLINE void resample_run(resampled_axis axis, size_t first, size_t last, const float *x, float *y,
                         size_t y_stride, size_t count) {
    for (size_t at = first; at < last; at++, y += y_stride) {
        if (axis.taps == 2)
            blend(x, axis.indices + 2 * at, axis.weights + 2 * at, 2, y, count);
        else
            blend(x, axis.indices + axis.taps * at, axis.weights + axis.taps * at, axis.taps, y, count);
    }
}

EXPORT_SIZE(resample_scratch_bytes, resample_params) { return p->width.from * p->channels * sizeof(float); }

KERNEL(resample, resample_params) {
    const size_t row_items = p->width.from * p->channels;
    for (size_t item = begin; item < end; item++) {
        const float *x =
            (const float *)address_of(run, p->x) + item / p->height.to * p->height.from * row_items;
        float *y = (float *)address_of(run, p->y) + item * p->width.to * p->y_pixel_stride;
        const size_t row = item % p->height.to;
        resample_run(p->height, row, row + 1, x, p->width.taps ? run->scratch : y, 0, row_items);
        if (p->width.taps && p->channels == 1)
            resample_run(p->width, 0, p->width.to, run->scratch, y, p->y_pixel_stride, 1);
        else if (p->width.taps)
            resample_run(p->width, 0, p->width.to, run->scratch, y, p->y_pixel_stride, p->channels);
    }
}
