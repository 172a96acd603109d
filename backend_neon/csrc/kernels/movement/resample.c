/* Resize. The linear and cubic modes go down the columns into one row, which stays in cache, and then along
 * that row. Going along is the slower part if pixels are narrow, so a growing image of those does that first.
 */
#include "kernels/elementwise/chain.h"
#include "kernels/movement/items.h"
#include "kernels/movement/resample_params.h"
#include "kernels/views.h"
#include "vec/vec.h"

/* y = the weighted sum of `taps` runs of `count` floats, each of which starts at x + index * count. */
INLINE void blend(const float *x, const int64_t *indices, const float *weights, size_t taps,
                  float *restrict y, size_t count) {
    for (size_t i = 0; i < count; i += LANES) {
        vf32 sum = vf32_zero();
        for (size_t k = 0; k < taps; k++) {
            const vf32 tap = vf32_load_up_to(x + (size_t)indices[k] * count + i, count - i);
            sum = vf32_fma(vf32_splat(weights[k]), tap, sum);
        }
        vf32_store_up_to(y + i, sum, count - i);
    }
}

/* The same for a pixel of a few floats. */
INLINE void blend_narrow(const float *x, const int64_t *indices, const float *weights, size_t taps,
                         float *restrict y, size_t count) {
    UNROLLED_FOR(i, count) {
        float sum = weights[0] * x[(size_t)indices[0] * count + i];
        for (size_t k = 1; k < taps; k++) sum += weights[k] * x[(size_t)indices[k] * count + i];
        y[i] = sum;
    }
}

INLINE void blend_pixels(const int64_t *indices, const float *weights, size_t taps, const float *x, float *y,
                         size_t y_stride, size_t pixels, size_t channels) {
#define EACH_PIXEL(function, count)                                                                          \
    for (size_t at = 0; at < pixels; at++)                                                                   \
    function(x, indices + taps * at, weights + taps * at, taps, y + at * y_stride, count)
    if (channels == 1)
        EACH_PIXEL(blend_narrow, 1);
    else if (channels == 2)
        EACH_PIXEL(blend_narrow, 2);
    else if (channels == 3)
        EACH_PIXEL(blend_narrow, 3);
    else
        EACH_PIXEL(blend, channels);
#undef EACH_PIXEL
}

/* Outputs [first, first + count) along `axis`. Each is `channels` floats, as each input is. */
static void resample_run(const context *run, const resampled_axis *axis, size_t first, size_t count,
                         const float *x, float *y, size_t y_stride, size_t channels) {
    const int64_t *indices = (const int64_t *)address_of(run, axis->indices) + first * axis->taps;
    const float *weights = (const float *)address_of(run, axis->weights) + first * axis->taps;
    if (axis->taps == 2)
        blend_pixels(indices, weights, 2, x, y, y_stride, count, channels);
    else if (axis->taps == 4)
        blend_pixels(indices, weights, 4, x, y, y_stride, count, channels);
    else
        blend_pixels(indices, weights, axis->taps, x, y, y_stride, count, channels);
}

enum { NARROW_CHANNELS = 4, KEPT_ROWS = 4 }; /* A growing axis has at most so many taps. */

INLINE bool may_go_along_first(const resample_params *p) { return p->channels <= NARROW_CHANNELS; }

EXPORT_SIZE(resample_scratch_bytes, resample_params) {
    const size_t kept = may_go_along_first(p) ? KEPT_ROWS * p->width.to : 0;
    return max_size(p->width.from, kept) * p->channels * sizeof(float);
}

static void down_then_along(const context *run, const resample_params *p, size_t begin, size_t end) {
    const size_t row_items = p->width.from * p->channels;
    for (size_t item = begin; item < end; item++) {
        const float *x =
            (const float *)address_of(run, p->x) + item / p->height.to * p->height.from * row_items;
        float *y = (float *)address_of(run, p->y) + item * p->width.to * p->y_pixel_stride;
        resample_run(run, &p->height, item % p->height.to, 1, x, p->width.taps ? run->scratch : y, 0,
                     row_items);
        if (p->width.taps)
            resample_run(run, &p->width, 0, p->width.to, run->scratch, y, p->y_pixel_stride, p->channels);
    }
}

/* Scratch keeps the last few rows of x, resampled. A result's taps are neighbours, so each has its own slot.
 */
static void along_then_down(const context *run, const resample_params *p, size_t begin, size_t end) {
    const size_t taps = p->height.taps, row_items = p->width.to * p->channels;
    size_t kept[KEPT_ROWS];
    UNROLLED_FOR(i, KEPT_ROWS) kept[i] = SIZE_MAX;
    for (size_t item = begin; item < end; item++) {
        const size_t first_tap = item % p->height.to * taps;
        const int64_t *indices = (const int64_t *)address_of(run, p->height.indices) + first_tap;
        int64_t slots[KEPT_ROWS];
        for (size_t k = 0; k < taps; k++) {
            const size_t row = item / p->height.to * p->height.from + (size_t)indices[k], slot = row % taps;
            const float *x = (const float *)address_of(run, p->x) + row * p->width.from * p->channels;
            float *resampled = (float *)run->scratch + slot * row_items;
            if (kept[slot] != row)
                resample_run(run, &p->width, 0, p->width.to, x, resampled, p->channels, p->channels);
            kept[slot] = row, slots[k] = (int64_t)slot;
        }
        const float *weights = (const float *)address_of(run, p->height.weights) + first_tap;
        float *y = (float *)address_of(run, p->y) + item * row_items;
        if (taps == 2)
            blend(run->scratch, slots, weights, 2, y, row_items);
        else
            blend(run->scratch, slots, weights, KEPT_ROWS, y, row_items);
    }
}

KERNEL(resample, resample_params) {
    const bool grows = p->height.to > p->height.from && (p->height.taps == 2 || p->height.taps == KEPT_ROWS);
    if (grows && may_go_along_first(p) && p->width.taps && p->y_pixel_stride == p->channels)
        along_then_down(run, p, begin, end);
    else
        down_then_along(run, p, begin, end);
}

INLINE void copy_slices(const char *x, ptrdiff_t x_stride, const int64_t *indices, size_t count, char *y,
                        ptrdiff_t y_stride, size_t slice_bytes) {
    for (size_t i = 0; i < count; i++, y += y_stride) copy_run(y, x + indices[i] * x_stride, slice_bytes);
}

KERNEL(resize_nearest, resize_nearest_params) {
    const size_t count = p->axes[0].size, cols = p->slice_bytes / p->item_bytes;
    const size_t max_rows = p->chain.count ? ceil_div(CHAIN_BLOCK, cols) : count;
    const ptrdiff_t stride = row_stride(&p->y), stride_bytes = stride * (ptrdiff_t)p->item_bytes;
    const char *last_x = NULL, *last_y = NULL; /* The line before, if it lies densely and may be copied. */
    for (size_t line = begin; line < end; line++) {
        const char *x = address_of(run, p->x);
        for (size_t axis = 1, rest = line; axis < p->rank; rest /= p->axes[axis++].size) {
            const int64_t *indices = address_of(run, p->axes[axis].indices), at = rest % p->axes[axis].size;
            x += (indices ? indices[at] : at) * p->axes[axis].stride_bytes;
        }
        if (stride == (ptrdiff_t)cols && !p->chain.count && even_rows(&p->y, line * count, count) == count) {
            char *y = view_at(run, &p->y, line * count, 0, p->item_bytes);
            if (x == last_x) {
                copy_run(y, last_y, count * p->slice_bytes);
                continue;
            }
            last_x = x, last_y = y;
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
