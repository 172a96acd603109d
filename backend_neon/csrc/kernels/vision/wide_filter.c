/* Linear filters of uint16 and float32, direct or separable. A step is PIXELS elements.
 *
 * Sums of integers must be exact, so where those can pass 2^24 they are doubles, and otherwise floats. */
#include "kernels/vision/filter_params.h"
#include "kernels/vision/prefetch.h"
#include "vec/doubles.h"
#include "vec/wide_pixels.h"

enum { FLOATS = PIXELS / sizeof(float), QUARTERS = PIXELS / FLOATS };

INLINE size_t item_bytes(item_type type) { return type == ITEM_UINT16 ? 2 : type == ITEM_FLOAT64 ? 8 : 4; }

INLINE size_t line_bytes(const wide_filter_params *p, size_t columns) {
    return p->down.at.count ? (columns + p->margin) * item_bytes(p->sum_type) : 0;
}
STAGE_SCRATCH(wide_filter, line_bytes)

/* A step's sums: four vectors of floats, or eight of doubles. */
typedef struct {
    vu8 vector[sizeof(double)];
} step_sums;

/* Rows of a `type`: an image's, or a line of sums. */
typedef struct {
    const uint8_t *start;
    size_t stride_bytes;
    item_type type;
} source_rows;

INLINE vu8 add_tap(vu8 sum, const void *from, item_type type, const void *weight, item_type sum_type) {
    if (sum_type == ITEM_FLOAT64) {
        const doubles pixels = type == ITEM_UINT16 ? doubles_load_words(from) : (doubles)vu8_load(from);
        return (vu8)doubles_fma(pixels, doubles_splat(*(const double *)weight), (doubles)sum);
    }
    const floats pixels = type == ITEM_UINT16 ? __builtin_convertvector(vi32_load_words(from, false), floats)
                                              : (floats)vu8_load(from);
    return (vu8)floats_fma(pixels, floats_splat(*(const float *)weight), (floats)sum);
}

INLINE step_sums sum_taps(weighted_taps taps, source_rows in, size_t x, item_type sum_type) {
    const size_t vectors = item_bytes(sum_type), lane_bytes = item_bytes(in.type);
    step_sums sum = {0};
    for (size_t k = 0; k < taps.at.count; k++) {
        const stencil_tap tap = taps.at.taps[k];
        const uint8_t *first = in.start + tap.row * in.stride_bytes + tap.offset_bytes + x * lane_bytes;
        const uint8_t *weight = (const uint8_t *)taps.weights + k * item_bytes(sum_type);
        UNROLLED_FOR(i, vectors)
            sum.vector[i] = add_tap(sum.vector[i], first + i * (PIXELS / vectors) * lane_bytes, in.type,
                                    weight, sum_type);
    }
    return sum;
}

/* How to get from sums to results. */
typedef struct {
    double bias, divisor, reciprocal;
    bool multiplies;
    item_type type;
} finish;

/* Integers need an exact quotient. The reciprocal of a power of two gives that. For a uint16 result and a
 * divisor under 64 it errs by less than half a step of the sum, so it serves once that half is added. */
INLINE finish finish_of(wide_filter_params p) {
    const uint64_t whole = (uint64_t)p.divisor;
    const bool is_exact = !(whole & (whole - 1)), is_close = !is_exact && p.type == ITEM_UINT16 && whole < 64;
    return (finish){p.bias + (is_close ? 0.5 : 0), p.divisor, 1 / p.divisor, is_exact || is_close, p.type};
}

/* One quarter of a step's integer results. */
INLINE vi32 quotients(step_sums sum, size_t quarter, finish how, item_type sum_type) {
    if (sum_type == ITEM_FLOAT32) {
        const floats total = (floats)sum.vector[quarter] + (float)how.bias;
        return __builtin_convertvector(
            how.multiplies ? total * (float)how.reciprocal : total / (float)how.divisor, vi32);
    }
    doubles halves[2];
    UNROLLED_FOR(i, 2) {
        const doubles total = (doubles)sum.vector[2 * quarter + i] + how.bias;
        halves[i] = how.multiplies ? total * how.reciprocal : total / how.divisor;
    }
    return vi32_from_doubles(halves[0], halves[1]);
}

INLINE void store_results(uint8_t *to, step_sums sum, finish how, item_type sum_type) {
    if (how.type == ITEM_FLOAT32) {
        UNROLLED_FOR(i, QUARTERS)
            vu8_store(to + i * PIXELS, (vu8)((floats)sum.vector[i] * (float)how.reciprocal));
        return;
    }
    vi32 levels[QUARTERS];
    UNROLLED_FOR(i, QUARTERS) levels[i] = quotients(sum, i, how, sum_type);
    if (how.type == ITEM_INT32)
        UNROLLED_FOR(i, QUARTERS) vu8_store(to + i * PIXELS, (vu8)levels[i]);
    else
        UNROLLED_FOR(i, 2) vu8_store(to + i * PIXELS, (vu8)vu16_narrow(levels[2 * i], levels[2 * i + 1]));
}

INLINE void filter_tile(wide_filter_params p, image_tile t, item_type source, item_type sum_type) {
    const finish how = finish_of(p);
    const size_t in_bytes = item_bytes(source), out_bytes = item_bytes(p.type);
    const size_t last = t.columns + p.margin - PIXELS; /* The line's last step overlaps the one before. */
    uint8_t *line = t.scratch;
    for (size_t y = 0; y < t.rows; y++) {
        const source_rows in = {in_row(t, 0, y), t.in_stride_bytes[0], source};
        uint8_t *out = out_row(t, y);
        for (size_t next = 0; next < last + PIXELS && p.down.at.count; next += PIXELS) {
            const size_t x = min_size(next, last);
            const step_sums sum = sum_taps(p.down, in, x, sum_type);
            UNROLLED_FOR(i, item_bytes(sum_type))
                vu8_store(line + x * item_bytes(sum_type) + i * PIXELS, sum.vector[i]);
            prefetch_part((uintptr_t)out, x * out_bytes, PIXELS * out_bytes);
        }
        for (size_t x = 0; x < t.columns; x += PIXELS) {
            prefetch_part(next_in_row(t, y, p.height), x * in_bytes, PIXELS * in_bytes);
            const step_sums sum = p.down.at.count
                                      ? sum_taps(p.across, (source_rows){line, 0, sum_type}, x, sum_type)
                                      : sum_taps(p.across, in, x, sum_type);
            store_results(out + x * out_bytes, sum, how, sum_type);
        }
    }
}

STAGE(wide_filter, wide_filter_params) {
    if (p->source == ITEM_FLOAT32)
        filter_tile(*p, t, ITEM_FLOAT32, ITEM_FLOAT32);
    else if (p->sum_type == ITEM_FLOAT32)
        filter_tile(*p, t, ITEM_UINT16, ITEM_FLOAT32);
    else
        filter_tile(*p, t, ITEM_UINT16, ITEM_FLOAT64);
}
