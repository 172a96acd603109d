/* Conversions to, from and between quantised bytes. */
#include <math.h>

#include "kernels/elementwise/convert_i8_params.h"
#include "vec/bytes.h"

INLINE vbytes quantize_vector(const float *x, size_t count, vf32 scale, const vformat *format) {
    vsum rounded[4] = {0};
    UNROLLED_FOR(j, 4)
        if (j * LANES < count)
            rounded[j] = vsum_round_any(vf32_load_up_to(x + j * LANES, count - j * LANES) / scale);
    const vbytes bytes = vbytes_gather(vbytes_narrow(rounded, format->zero_point));
    return vbytes_min(vbytes_max(bytes, format->low), format->high) ^ format->flip;
}

static void quantize(const float *x, byte *y, size_t count, float scale, const byte_format *to) {
    const vformat format = vformat_of(to);
    size_t i = 0;
    for (; i + BYTES <= count; i += BYTES)
        vbytes_store(y + i, quantize_vector(x + i, BYTES, vf32_splat(scale), &format));
    if (i < count)
        vbytes_store_up_to(y + i, quantize_vector(x + i, count - i, vf32_splat(scale), &format), count - i);
}

KERNEL(quantize_i8, convert_i8_params) {
    quantize((const float *)address_of(run, p->x) + begin, (byte *)address_of(run, p->y) + begin, end - begin,
             p->scale, &p->format);
}

KERNEL(dequantize_i8, convert_i8_params) {
    const byte *x = address_of(run, p->x);
    float *y = address_of(run, p->y);
    const vformat format = vformat_of(&p->x_format);
    const vf32 scale = vf32_splat(p->scale);
    for (size_t i = begin; i < end; i += BYTES) {
        vf32 steps[4];
        steps_of(vbytes_spread(vbytes_load_up_to(x + i, end - i) ^ format.flip), &format, steps);
        UNROLLED_FOR(j, 4)
            if (i + j * LANES < end)
                vf32_store_up_to(y + i + j * LANES, steps[j] * scale, end - i - j * LANES);
    }
}

KERNEL(requantize_i8, convert_i8_params) {
    const byte *x = address_of(run, p->x);
    byte *y = address_of(run, p->y);
    const vformat from = vformat_of(&p->x_format), to = vformat_of(&p->format);
    const vf32 ratio = vf32_splat(p->scale);
    for (size_t i = begin; i < end; i += BYTES) {
        vf32 steps[4];
        steps_of(vbytes_load_up_to(x + i, end - i) ^ from.flip, &from, steps);
        UNROLLED_FOR(j, 4) steps[j] *= ratio;
        vbytes_store_up_to(y + i, round_to_bytes(steps, &to) ^ to.flip, end - i);
    }
}

/* For the same scale and native zero point on both sides. */
KERNEL(clamp_i8, convert_i8_params) {
    const byte *x = address_of(run, p->x);
    byte *y = address_of(run, p->y);
    const vformat from = vformat_of(&p->x_format), to = vformat_of(&p->format);
    size_t i = begin;
    for (; i + BYTES <= end; i += BYTES)
        vbytes_store(y + i,
                     vbytes_min(vbytes_max(vbytes_load(x + i) ^ from.flip, to.low), to.high) ^ to.flip);
    if (i == end) return;
    const vbytes last = vbytes_load_up_to(x + i, end - i) ^ from.flip;
    vbytes_store_up_to(y + i, vbytes_min(vbytes_max(last, to.low), to.high) ^ to.flip, end - i);
}

typedef struct {
    size_t stretch, first, count;
} piece;

INLINE size_t pieces_in_stretch(const dynamic_i8_params *p) {
    return max_size(ceil_div(p->stretch_size, p->piece_size), 1);
}

INLINE piece piece_at(const dynamic_i8_params *p, size_t item) {
    const size_t stretch = item / pieces_in_stretch(p), start = item % pieces_in_stretch(p) * p->piece_size;
    return (piece){stretch, stretch * p->stretch_size + start,
                   min_size(p->piece_size, p->stretch_size - start)};
}

/* The range always holds zero, which is also what a partial vector is filled with. A NaN makes it NaN. */
KERNEL(extremes_f32, dynamic_i8_params) {
    float_extremes *extremes = address_of(run, p->extremes);
    for (size_t item = begin; item < end; item++) {
        const piece part = piece_at(p, item);
        const float *x = (const float *)address_of(run, p->x) + part.first;
        vf32 minima[4] = {0}, maxima[4] = {0};
        size_t i = 0;
        for (; i + BYTES <= part.count; i += BYTES)
            UNROLLED_FOR(j, 4) {
                minima[j] = vf32_min_nan(minima[j], vf32_load(x + i + j * LANES));
                maxima[j] = vf32_max(maxima[j], vf32_load(x + i + j * LANES));
            }
        for (; i < part.count; i += LANES) {
            minima[0] = vf32_min_nan(minima[0], vf32_load_up_to(x + i, part.count - i));
            maxima[0] = vf32_max(maxima[0], vf32_load_up_to(x + i, part.count - i));
        }
        float lows[LANES], highs[LANES], low = 0.0f, high = 0.0f;
        vf32_store(lows,
                   vf32_min_nan(vf32_min_nan(minima[0], minima[1]), vf32_min_nan(minima[2], minima[3])));
        vf32_store(highs, vf32_max(vf32_max(maxima[0], maxima[1]), vf32_max(maxima[2], maxima[3])));
        for (size_t lane = 0; lane < LANES; lane++) {
            low = lows[lane] < low || isnan(lows[lane]) ? lows[lane] : low;
            high = highs[lane] > high ? highs[lane] : high;
        }
        extremes[item][0] = low;
        extremes[item][1] = high;
    }
}

/* The range of unsigned bytes that covers some pieces. */
static dynamic_range range_over(const float *extremes, size_t pieces, bool symmetric) {
    float low = 0.0f, high = 0.0f;
    for (size_t i = 0; i < pieces; i++) {
        if (isnan(extremes[2 * i])) return (dynamic_range){NAN, symmetric ? 128 : 0};
        low = extremes[2 * i] < low ? extremes[2 * i] : low;
        high = extremes[2 * i + 1] > high ? extremes[2 * i + 1] : high;
    }
    float scale = symmetric ? (high > -low ? high : -low) / 127.0f : (high - low) / 255.0f;
    if (scale == 0.0f) scale = 1.0f;
    if (symmetric) return (dynamic_range){scale, 128};
    const float zero_point = -low / scale;
    return (dynamic_range){
        scale, zero_point > 0.0f ? (int32_t)lrintf(zero_point < 255.0f ? zero_point : 255.0f) : 0};
}

KERNEL(quantize_dynamic_i8, dynamic_i8_params) {
    const int32_t lowest = (byte)0x80 < 0 ? -128 : 0;
    const size_t pieces = pieces_in_stretch(p);
    float *scale = address_of(run, p->scale);
    dynamic_range range = {0};
    for (size_t item = begin; item < end; item++) {
        const piece part = piece_at(p, item);
        const float *extremes = (const float *)address_of(run, p->extremes) + 2 * part.stretch * pieces;
        if (item == begin || item % pieces == 0) range = range_over(extremes, pieces, p->symmetric);
        const byte_format format = {range.zero_point + lowest, lowest, lowest + 255, scale ? -lowest : 0};
        quantize((const float *)address_of(run, p->x) + part.first,
                 (byte *)address_of(run, p->y) + part.first, part.count, range.scale, &format);
        if (item % pieces) continue;
        if (scale) {
            *scale = range.scale;
            *(uint8_t *)address_of(run, p->zero_point) = (uint8_t)range.zero_point;
        } else {
            dynamic_range *ranges = address_of(run, p->ranges);
            ranges[part.stretch] = (dynamic_range){range.scale, format.zero_point};
        }
    }
}
