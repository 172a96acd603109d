/* Resize. The linear and cubic modes go down the columns into one row, which stays in cache, and then along
 * that row. */
#include "kernels/elementwise/chain.h"
#include "kernels/movement/items.h"
#include "kernels/movement/resample_params.h"
#include "kernels/views.h"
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

INLINE void resample_run(const context *run, resampled_axis axis, size_t first, size_t last, const float *x,
                         float *y, size_t y_stride, size_t count) {
    const int64_t *indices = address_of(run, axis.indices);
    const float *weights = address_of(run, axis.weights);
    for (size_t at = first; at < last; at++, y += y_stride) {
        if (axis.taps == 2)
            blend(x, indices + 2 * at, weights + 2 * at, 2, y, count);
        else
            blend(x, indices + axis.taps * at, weights + axis.taps * at, axis.taps, y, count);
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
        resample_run(run, p->height, row, row + 1, x, p->width.taps ? run->scratch : y, 0, row_items);
        if (p->width.taps && p->channels == 1)
            resample_run(run, p->width, 0, p->width.to, run->scratch, y, p->y_pixel_stride, 1);
        else if (p->width.taps)
            resample_run(run, p->width, 0, p->width.to, run->scratch, y, p->y_pixel_stride, p->channels);
    }
}

INLINE void copy_slices(const char *x, ptrdiff_t x_stride, const int64_t *indices, size_t count, char *y,
                        ptrdiff_t y_stride, size_t slice_bytes) {
    for (size_t i = 0; i < count; i++, y += y_stride) copy_run(y, x + indices[i] * x_stride, slice_bytes);
}

KERNEL(resize_nearest, resize_nearest_params) {
    const size_t count = p->axes[0].size, cols = p->slice_bytes / p->item_bytes;
    const size_t max_rows = p->chain.count ? ceil_div(CHAIN_BLOCK, cols) : count;
    const ptrdiff_t stride = row_stride(&p->y), stride_bytes = stride * (ptrdiff_t)p->item_bytes;
    for (size_t line = begin; line < end; line++) {
        const char *x = address_of(run, p->x);
        for (size_t axis = 1, rest = line; axis < p->rank; rest /= p->axes[axis++].size) {
            const int64_t *indices = address_of(run, p->axes[axis].indices), at = rest % p->axes[axis].size;
            x += (indices ? indices[at] : at) * p->axes[axis].stride_bytes;
        }
        for (size_t at = 0, rows; at < count; at += rows) {
            const size_t row = line * count + at;
            const int64_t *indices = (const int64_t *)address_of(run, p->axes[0].indices) + at;
            void *y = view_at(run, &p->y, row, 0, p->item_bytes);
            rows = even_rows(&p->y, row, min_size(max_rows, count - at));
            if (cols == 1)
                WITH_ITEM_BYTES(p->item_bytes, copy_slices, x, p->axes[0].stride_bytes, indices, rows, y,
                                stride_bytes);
            else
                copy_slices(x, p->axes[0].stride_bytes, indices, rows, y, stride_bytes, p->slice_bytes);
            if (p->chain.count) apply_chain(&p->chain, run, y, (size_t)stride, row, 0, rows, cols);
        }
    }
}
