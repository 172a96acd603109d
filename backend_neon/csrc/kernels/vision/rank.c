/* The minimum, the maximum and the median of the bytes under a rectangle. A step is PIXELS bytes. */
#include "kernels/vision/stage.h"

INLINE vu8 extreme_of(const uint8_t *first, size_t stride, size_t count, bool is_max) {
    vu8 best = vu8_load(first);
    for (size_t i = 1; i < count; i++) {
        const vu8 next = vu8_load(first + i * stride);
        best = is_max ? vu8_max(best, next) : vu8_min(best, next);
    }
    return best;
}

INLINE size_t columns_read(const stencil_params *p, size_t columns) {
    return columns + (p->width - 1) * p->channels;
}
STAGE_SCRATCH(erode, columns_read)
STAGE_SCRATCH(dilate, columns_read)

/* Down the columns into a row of scratch, and then along that. */
INLINE void extreme(stencil_params p, image_tile t, bool is_max) {
    const size_t last = columns_read(&p, t.columns) - PIXELS;
    uint8_t *line = t.scratch;
    for (size_t y = 0; y < t.rows; y++) {
        const uint8_t *in = in_row(t, 0, y);
        uint8_t *out = out_row(t, y);
        for (size_t x = 0; x < last + PIXELS; x += PIXELS)
            vu8_store(line + min_size(x, last),
                      extreme_of(in + min_size(x, last), t.in_stride_bytes[0], p.height, is_max));
        for (size_t x = 0; x < t.columns; x += PIXELS)
            vu8_store(out + x, extreme_of(line + x, p.channels, p.width, is_max));
    }
}

STAGE(erode, stencil_params) { extreme(*p, t, false); }
STAGE(dilate, stencil_params) { extreme(*p, t, true); }

enum { MAX_SELECTED = 121 }; /* Selection costs the square of the count. Past this a histogram is faster. */

INLINE void order(vu8 *low, vu8 *high) {
    const vu8 lower = vu8_min(*low, *high);
    *high = vu8_max(*low, *high);
    *low = lower;
}

/* Forgetful selection. Of over half the values, the minimum and the maximum cannot be the median, so both go
 * and the next value comes in, until one is left. */
#define SELECT_MEDIAN(FOR)                                                                                   \
    const size_t count = height * width, first = count / 2 + 2;                                              \
    vu8 kept[MAX_SELECTED / 2 + 2];                                                                          \
    FOR(i, first) kept[i] = vu8_load(at + i / width * stride + i % width * channels);                        \
    FOR(round, first - 2) {                                                                                  \
        const size_t size = first - round, next = first + round;                                             \
        FOR(i, size / 2) order(&kept[i], &kept[size - 1 - i]);                                               \
        FOR(i, (size - 1) / 2) order(&kept[0], &kept[i + 1]);                                                \
        FOR(i, (size - 1) / 2) order(&kept[size - 2 - i], &kept[size - 1]);                                  \
        if (next < count) kept[0] = vu8_load(at + next / width * stride + next % width * channels);          \
    }                                                                                                        \
    return kept[1]

#define PLAIN_FOR(i, count) for (size_t i = 0; i < (count); i++)

INLINE vu8 median_in_registers(const uint8_t *at, size_t stride, size_t height, size_t width,
                               size_t channels) {
    SELECT_MEDIAN(UNROLLED_FOR);
}
static vu8 median_in_memory(const uint8_t *at, size_t stride, size_t height, size_t width, size_t channels) {
    SELECT_MEDIAN(PLAIN_FOR);
}

/* Slides a histogram along one channel of a row, and moves the median from its last place. */
static void median_by_histogram(stencil_params p, const uint8_t *in, size_t stride, uint8_t *out,
                                size_t columns) {
    const size_t half = p.height * p.width / 2, span = (p.width - 1) * p.channels;
    uint32_t counts[256] = {0};
    size_t median = 0, below = 0;
    for (size_t y = 0; y < p.height; y++)
        for (size_t x = 0; x < span; x += p.channels) counts[in[y * stride + x]]++;
    for (size_t x = 0; x < columns; x += p.channels) {
        for (size_t y = 0; y < p.height; y++) {
            const uint8_t entering = in[y * stride + x + span];
            counts[entering]++, below += entering < median;
        }
        while (below > half) below -= counts[--median];
        while (below + counts[median] <= half) below += counts[median++];
        out[x] = (uint8_t)median;
        for (size_t y = 0; y < p.height; y++) {
            const uint8_t leaving = in[y * stride + x];
            counts[leaving]--, below -= leaving < median;
        }
    }
}

STAGE(median, stencil_params) {
    const stencil_params size = *p;
    const size_t stride = t.in_stride_bytes[0], count = size.height * size.width;
    for (size_t y = 0; y < t.rows; y++) {
        const uint8_t *in = in_row(t, 0, y);
        uint8_t *out = out_row(t, y);
        if (count == 1 || count > MAX_SELECTED) {
            for (size_t c = 0; c < size.channels; c++)
                median_by_histogram(size, in + c, stride, out + c, t.columns - c);
            continue;
        }
        for (size_t x = 0; x < t.columns; x += PIXELS) {
            if (size.height == 3 && size.width == 3)
                vu8_store(out + x, median_in_registers(in + x, stride, 3, 3, size.channels));
            else if (size.height == 5 && size.width == 5)
                vu8_store(out + x, median_in_registers(in + x, stride, 5, 5, size.channels));
            else
                vu8_store(out + x, median_in_memory(in + x, stride, size.height, size.width, size.channels));
        }
    }
}
