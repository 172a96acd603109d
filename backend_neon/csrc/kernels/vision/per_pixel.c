/* Stages that treat each element alone, and step by one. The compiler vectorises all but lookups. */
#include <math.h>

#include "kernels/vision/per_pixel_params.h"
#include "kernels/vision/stage.h"
#include "vec/lookup.h"

STAGE(copy, void) {
    for (size_t y = 0; y < t.rows; y++) memcpy(out_row(t, y), in_row(t, 0, y), t.columns);
}

/* The table that holds one row of an operand that is the same in all. */
STAGE(repeat, repeat_params) {
    memcpy(t.out[0], p->pattern ? p->pattern : t.in[0], p->pattern_bytes);
    for (size_t filled = p->pattern_bytes; filled < p->row_bytes; filled *= 2)
        memcpy(t.out[0] + filled, t.out[0], min_size(filled, p->row_bytes - filled));
}

#define DEFINE_THRESHOLD(T)                                                                                  \
    static void threshold_##T(threshold_params p, const T *in, uint8_t *restrict out, size_t count) {        \
        const T level = (T)p.level;                                                                          \
        for (size_t i = 0; i < count; i++) out[i] = in[i] > level ? p.above : p.below;                       \
    }
DEFINE_THRESHOLD(uint8_t)
DEFINE_THRESHOLD(int16_t)
DEFINE_THRESHOLD(int32_t)
DEFINE_THRESHOLD(float)

STAGE(threshold, threshold_params) {
    for (size_t y = 0; y < t.rows; y++) {
        if (p->type == ITEM_UINT8) threshold_uint8_t(*p, in_row(t, 0, y), out_row(t, y), t.columns);
        if (p->type == ITEM_INT16) threshold_int16_t(*p, in_row(t, 0, y), out_row(t, y), t.columns);
        if (p->type == ITEM_INT32) threshold_int32_t(*p, in_row(t, 0, y), out_row(t, y), t.columns);
        if (p->type == ITEM_FLOAT32) threshold_float(*p, in_row(t, 0, y), out_row(t, y), t.columns);
    }
}

/* A float root, rounded down, is the nearest whole root or one less; root * (root + 1) tells which. */
static void magnitude_int16(const int16_t *gx, const int16_t *gy, int16_t *restrict out, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const uint32_t square = (uint32_t)(gx[i] * gx[i]) + (uint32_t)(gy[i] * gy[i]),
                       cap = INT16_MAX * INT16_MAX;
        const int32_t limited = (int32_t)(square < cap ? square : cap), root = (int32_t)sqrtf((float)limited);
        out[i] = (int16_t)(root + (root * root + root < limited));
    }
}

static void magnitude_int32(const int32_t *gx, const int32_t *gy, int32_t *restrict out, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const uint64_t square = (uint64_t)((int64_t)gx[i] * gx[i]) + (uint64_t)((int64_t)gy[i] * gy[i]),
                       cap = (uint64_t)INT32_MAX * INT32_MAX;
        const int64_t limited = (int64_t)(square < cap ? square : cap), root = (int64_t)sqrt((double)limited);
        out[i] = (int32_t)(root + (root * root + root < limited));
    }
}

static void magnitude_float(const float *gx, const float *gy, float *restrict out, size_t count) {
    for (size_t i = 0; i < count; i++) out[i] = sqrtf(gx[i] * gx[i] + gy[i] * gy[i]);
}

STAGE(magnitude, magnitude_params) {
    for (size_t y = 0; y < t.rows; y++) {
        const void *gx = in_row(t, 0, y), *gy = in_row(t, 1, y);
        if (p->type == ITEM_INT16) magnitude_int16(gx, gy, out_row(t, y), t.columns);
        if (p->type == ITEM_INT32) magnitude_int32(gx, gy, out_row(t, y), t.columns);
        if (p->type == ITEM_FLOAT32) magnitude_float(gx, gy, out_row(t, y), t.columns);
    }
}

/* A step is one pixel. */
INLINE void look_up(lookup_params p, image_tile t, size_t item_bytes, size_t channels) {
    const size_t pixel_bytes = p.channel_stride_bytes ? item_bytes : channels * item_bytes;
    const size_t channel_bytes = p.channel_stride_bytes ? p.channel_stride_bytes : item_bytes;
    for (size_t y = 0; y < t.rows; y++) {
        const uint8_t *in = in_row(t, 0, y);
        uint8_t *out = out_row(t, y);
        _Pragma("GCC unroll 4") for (size_t x = 0; x < t.columns; x++) UNROLLED_FOR(c, channels)
            memcpy(out + x * pixel_bytes + c * channel_bytes,
                   t.in[1] + (c * 256 + in[x * channels + c]) * item_bytes, item_bytes);
    }
}

INLINE void look_up_items(lookup_params p, image_tile t, size_t item_bytes) {
    if (p.channels == 1) look_up((lookup_params){0}, t, item_bytes, 1);
    if (p.channels == 3) look_up(p, t, item_bytes, 3);
    if (p.channels == 4) look_up(p, t, item_bytes, 4);
}

/* One table of bytes, for rows that fill a vector. The last vector may overlap the one before. */
static void look_up_vectors(image_tile t) {
    const byte_table table = byte_table_of(t.in[1]);
    for (size_t y = 0; y < t.rows; y++)
        for (size_t x = 0; x < t.columns; x += PIXELS) {
            const size_t at = min_size(x, t.columns - PIXELS);
            const vu8 levels = vu8_load((const uint8_t *)in_row(t, 0, y) + at);
            vu8_store((uint8_t *)out_row(t, y) + at, vu8_look_up(&table, levels));
        }
}

STAGE(lookup, lookup_params) {
    if (p->item_bytes == 1 && p->channels == 1 && t.columns >= PIXELS)
        look_up_vectors(t);
    else if (p->item_bytes == 1)
        look_up_items(*p, t, 1);
    if (p->item_bytes == 2) look_up_items(*p, t, 2);
    if (p->item_bytes == 4) look_up_items(*p, t, 4);
}
