/* The mean and the standard deviation. A band's partial result is the `moments` of each channel. */
#include <math.h>

#include "kernels/vision/statistics.h"

enum {
    SUMS = 24
}; /* Independent ones, each of which sees one channel. They fill whole vectors of doubles. */
enum { MAX_RUN = 8192 * PIXELS }; /* The pixels whose squares a vector of int32 can hold. */

#define DEFINE_ADD(tag, T)                                                                                   \
    static void add_##T(const T *in, size_t count, size_t channels, moments *totals) {                       \
        double origin[SUMS], sum[SUMS] = {0}, squares[SUMS] = {0};                                           \
        for (size_t i = 0; i < SUMS; i++) origin[i] = totals[i % channels].origin;                           \
        size_t x = 0;                                                                                        \
        for (; x + SUMS <= count; x += SUMS)                                                                 \
            for (size_t i = 0; i < SUMS; i++) {                                                              \
                const double apart = in[x + i] - origin[i];                                                  \
                sum[i] += apart, squares[i] += apart * apart;                                                \
            }                                                                                                \
        for (size_t i = 0; i < SUMS; i++) {                                                                  \
            const double apart = x + i < count ? in[x + i] - origin[i] : 0;                                  \
            totals[i % channels].sum += sum[i] + apart;                                                      \
            totals[i % channels].squares += squares[i] + apart * apart;                                      \
        }                                                                                                    \
    }
EACH_NUMBER_TYPE(DEFINE_ADD)

/* Whole vectors of bytes, exactly, about an origin of 0. */
INLINE void add_vectors(const uint8_t *in, size_t pixels, size_t channels, moments *totals) {
    vi32 sums[4] = {{0}}, squares[4] = {{0}};
    for (size_t x = 0; x < pixels; x += PIXELS) {
        vu8 levels[4];
        if (channels == 1)
            levels[0] = vu8_load(in + x);
        else
            vu8_load_channels(in + channels * x, channels, levels);
        UNROLLED_FOR(c, channels) {
            const vi16 even = (vi16)levels[c] & 255, odd = (vi16)((vu16)levels[c] >> 8);
            sums[c] += vi32_pair_sums(even + odd, vi16_splat(1));
            squares[c] += vi32_pair_sums(even, even) + vi32_pair_sums(odd, odd);
        }
    }
    UNROLLED_FOR(c, channels) {
        int64_t sum = 0, square = 0;
        UNROLLED_FOR(i, PIXELS / 4) sum += sums[c][i], square += squares[c][i];
        totals[c].sum += (double)sum, totals[c].squares += (double)square;
    }
}

static void add_bytes(const uint8_t *in, size_t pixels, size_t channels, moments *totals) {
    const size_t whole = pixels - pixels % PIXELS;
    for (size_t x = 0; x < whole; x += MAX_RUN) {
        const size_t run = min_size(MAX_RUN, whole - x);
        if (channels == 1) add_vectors(in + x, run, 1, totals);
        if (channels == 3) add_vectors(in + 3 * x, run, 3, totals);
        if (channels == 4) add_vectors(in + 4 * x, run, 4, totals);
    }
    if (whole < pixels) add_uint8_t(in + whole * channels, (pixels - whole) * channels, channels, totals);
}

/* The band's first pixel, for the types that are wide enough to need one. */
INLINE double origin_of(const void *first, item_type type, size_t channel) {
    if (type == ITEM_INT32) return ((const int32_t *)first)[channel];
    const float level = type == ITEM_FLOAT32 ? ((const float *)first)[channel] : 0;
    return isfinite(level) ? level : 0;
}

REDUCTION(moments, statistics_params) {
    const image_tile band = in_fewest_rows(p, t);
    moments *totals = out_row(t, 0);
    for (size_t c = 0; c < p->channels; c++)
        totals[c] =
            (moments){.count = (double)(t.rows * t.columns), .origin = origin_of(t.in[0], p->type, c)};
    for (size_t y = 0; y < band.rows; y++) {
        const void *in = in_row(band, 0, y);
        const size_t count = band.columns * p->channels;
        if (p->type == ITEM_UINT8) add_bytes(in, band.columns, p->channels, totals);
        if (p->type == ITEM_UINT16) add_uint16_t(in, count, p->channels, totals);
        if (p->type == ITEM_INT16) add_int16_t(in, count, p->channels, totals);
        if (p->type == ITEM_INT32) add_int32_t(in, count, p->channels, totals);
        if (p->type == ITEM_FLOAT32) add_float(in, count, p->channels, totals);
    }
}

STAGE(mean_std, statistics_params) {
    const double count = (double)p->height * (double)p->width;
    for (size_t c = 0; c < p->channels; c++) {
        double sum = 0, squares = 0;
        for (size_t y = 0; y < t.in_height; y++) {
            const moments band = ((const moments *)in_row(t, 0, y))[c];
            sum += band.count * band.origin + band.sum;
        }
        const double mean = sum / count;
        for (size_t y = 0; y < t.in_height;
             y++) { /* Moves each band's squares from its origin to the mean. */
            const moments band = ((const moments *)in_row(t, 0, y))[c];
            const double shift = band.origin - mean;
            squares += band.squares + shift * (2 * band.sum + band.count * shift);
        }
        ((float *)t.out[0])[c] = (float)mean;
        ((float *)t.out[1])[c] = (float)sqrt(squares < 0 ? 0 : squares / count);
    }
}
