/* Linear filters of uint16 and float32, direct or separable. A step is PIXELS elements.
 *
 * Sums of integers must be exact. `wide_filter` sums in floats, and so serves those only up to 2^24.
 * `exact_filter` sums in doubles. */
#include "kernels/vision/filter_params.h"
#include "kernels/vision/stage.h"
#include "vec/wide_pixels.h"

enum { VECTORS = sizeof(float), FLOATS = PIXELS / VECTORS }; /* In a step, and in a vector. */

INLINE size_t line_bytes(const wide_filter_params *p, size_t columns) {
    return p->down.at.count ? (columns + p->margin) * sizeof(double) : 0;
}
STAGE_SCRATCH(wide_filter, line_bytes)
STAGE_SCRATCH(exact_filter, line_bytes)

INLINE const void *tap_address(const void *in, size_t stride_bytes, stencil_tap tap) {
    return (const uint8_t *)in + tap.row * stride_bytes + tap.offset_bytes;
}

typedef struct {
    floats vector[VECTORS];
} step_sums;

INLINE step_sums sum_taps(weighted_taps taps, const void *in, size_t stride_bytes, size_t x, item_type type) {
    step_sums sum = {0};
    for (size_t k = 0; k < taps.at.count; k++) {
        const void *row = tap_address(in, stride_bytes, taps.at.taps[k]);
        const floats weight = floats_splat(((const float *)taps.weights)[k]);
        UNROLLED_FOR(i, VECTORS) {
            const size_t at = x + i * FLOATS;
            const floats pixels =
                type == ITEM_FLOAT32
                    ? (floats)vu8_load((const float *)row + at)
                    : __builtin_convertvector(vi32_load_words((const uint16_t *)row + at, false), floats);
            sum.vector[i] = floats_fma(pixels, weight, sum.vector[i]);
        }
    }
    return sum;
}

INLINE void store_floats(float *to, step_sums sum) {
    UNROLLED_FOR(i, VECTORS) vu8_store(to + i * FLOATS, (vu8)sum.vector[i]);
}

/* Only a power of two has an exact reciprocal. */
INLINE bool is_power_of_two(double divisor) { return !((uint64_t)divisor & ((uint64_t)divisor - 1)); }

INLINE void finish_row(wide_filter_params p, const void *in, size_t stride_bytes, void *out, size_t columns,
                       item_type source) {
    const float bias = (float)p.bias, divisor = (float)p.divisor, reciprocal = 1 / divisor;
    const bool multiplies = is_power_of_two(p.divisor);
    for (size_t x = 0; x < columns; x += PIXELS) {
        step_sums sum = sum_taps(p.across, in, stride_bytes, x, source);
        if (p.type == ITEM_FLOAT32) {
            UNROLLED_FOR(i, VECTORS) sum.vector[i] *= reciprocal;
            store_floats((float *)out + x, sum);
            continue;
        }
        vi32 levels[VECTORS];
        UNROLLED_FOR(i, VECTORS) {
            const floats total = sum.vector[i] + bias;
            levels[i] = __builtin_convertvector(multiplies ? total * reciprocal : total / divisor, vi32);
        }
        if (p.type == ITEM_INT32)
            UNROLLED_FOR(i, VECTORS) vu8_store((int32_t *)out + x + i * FLOATS, (vu8)levels[i]);
        else
            UNROLLED_FOR(i, VECTORS / 2)
                vu8_store((uint16_t *)out + x + 2 * i * FLOATS,
                          (vu8)vu16_narrow(levels[2 * i], levels[2 * i + 1]));
    }
}

INLINE void filter_in_floats(wide_filter_params p, image_tile t, item_type source) {
    const size_t last = t.columns + p.margin - PIXELS; /* The line's last step overlaps the one before. */
    float *line = t.scratch;
    for (size_t y = 0; y < t.rows; y++) {
        if (!p.down.at.count) {
            finish_row(p, in_row(t, 0, y), t.in_stride_bytes[0], out_row(t, y), t.columns, source);
            continue;
        }
        for (size_t next = 0; next < last + PIXELS; next += PIXELS) {
            const size_t x = min_size(next, last);
            store_floats(line + x, sum_taps(p.down, in_row(t, 0, y), t.in_stride_bytes[0], x, source));
        }
        finish_row(p, line, 0, out_row(t, y), t.columns, ITEM_FLOAT32);
    }
}

STAGE(wide_filter, wide_filter_params) {
    if (p->source == ITEM_UINT16)
        filter_in_floats(*p, t, ITEM_UINT16);
    else
        filter_in_floats(*p, t, ITEM_FLOAT32);
}

/* One step's sums in doubles, of uint16 pixels or of a line of doubles. The compiler vectorises it. */
INLINE void sum_exactly(double *restrict sum, weighted_taps taps, const void *in, size_t stride_bytes,
                        size_t x, bool is_line) {
    for (size_t i = 0; i < PIXELS; i++) sum[i] = 0;
    for (size_t k = 0; k < taps.at.count; k++) {
        const void *row = tap_address(in, stride_bytes, taps.at.taps[k]);
        const double weight = ((const double *)taps.weights)[k];
        for (size_t i = 0; i < PIXELS; i++)
            sum[i] += weight * (is_line ? ((const double *)row)[x + i] : ((const uint16_t *)row)[x + i]);
    }
}

INLINE void store_exactly(void *restrict out, size_t x, double *restrict sum, wide_filter_params p) {
    const double reciprocal = 1 / p.divisor, least = p.type == ITEM_INT32 ? INT32_MIN : 0;
    const double greatest = p.type == ITEM_INT32 ? INT32_MAX : UINT16_MAX;
    if (is_power_of_two(p.divisor))
        for (size_t i = 0; i < PIXELS; i++) sum[i] = (sum[i] + p.bias) * reciprocal;
    else
        for (size_t i = 0; i < PIXELS; i++) sum[i] = (sum[i] + p.bias) / p.divisor;
    int32_t levels[PIXELS];
    for (size_t i = 0; i < PIXELS; i++) {
        const double raised = sum[i] > least ? sum[i] : least;
        sum[i] = raised < greatest ? raised : greatest;
    }
    for (size_t i = 0; i < PIXELS; i++) levels[i] = (int32_t)sum[i];
    if (p.type == ITEM_INT32)
        memcpy((int32_t *)out + x, levels, sizeof levels);
    else
        for (size_t i = 0; i < PIXELS; i++) ((uint16_t *)out)[x + i] = (uint16_t)levels[i];
}

STAGE(exact_filter, wide_filter_params) {
    const wide_filter_params filter = *p;
    const size_t last = t.columns + filter.margin - PIXELS, stride = t.in_stride_bytes[0];
    double *line = t.scratch, sum[PIXELS];
    for (size_t y = 0; y < t.rows; y++) {
        for (size_t next = 0; next < last + PIXELS && filter.down.at.count; next += PIXELS) {
            sum_exactly(sum, filter.down, in_row(t, 0, y), stride, min_size(next, last), false);
            memcpy(line + min_size(next, last), sum, sizeof sum);
        }
        for (size_t x = 0; x < t.columns; x += PIXELS) {
            if (filter.down.at.count)
                sum_exactly(sum, filter.across, line, 0, x, true);
            else
                sum_exactly(sum, filter.across, in_row(t, 0, y), stride, x, false);
            store_exactly(out_row(t, y), x, sum, filter);
        }
    }
}
