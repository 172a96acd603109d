/* Linear filters of bytes: direct or separable, with exact sums in 16 or 32 bits. A step is PIXELS bytes.
 *
 * Taps go two at a time, which is how x86 multiplies. Scratch holds their addresses; before those, a
 * separable filter keeps a ring of `height` rows of horizontal sums. */
#include "kernels/vision/filter_divide.h"

/* A `tap_pair`, in bytes from a step's position. */
typedef struct {
    size_t a, b;
    int32_t weights;
} located_pair;

INLINE size_t ring_sums(const filter_params *p, size_t columns) {
    return p->second.count ? p->height * (columns / PIXELS) : 0;
}

INLINE size_t filter_bytes(const filter_params *p, size_t columns) {
    return ring_sums(p, columns) * sizeof(sum16) + (p->second.count + p->first.count) * sizeof(located_pair);
}
STAGE_SCRATCH(filter_16, filter_bytes)
STAGE_SCRATCH(filter_32, filter_bytes)
STAGE_SCRATCH(separable_16, filter_bytes)
STAGE_SCRATCH(separable_32, filter_bytes)

static const located_pair *locate(located_pair *located, filter_pass pass, size_t stride_bytes) {
    for (size_t i = 0; i < pass.count; i++) {
        const tap_pair pair = pass.pairs[i];
        located[i] = (located_pair){pair.row[0] * stride_bytes + pair.column[0],
                                    pair.row[1] * stride_bytes + pair.column[1], pair.weights};
    }
    return located;
}

INLINE void store_16(uint8_t *row, size_t x, sum16 sum, filter_finish finish) {
    if (finish.type == ITEM_INT16) {
        sum16_store(row + 2 * x, sum);
        return;
    }
    UNROLLED_FOR(i, 2) {
        const vu16 level = (vu16)vi16_max(sum.half[i], vi16_splat(finish.is_signed ? 0 : INT16_MIN));
        sum.half[i] = (vi16)vu16_min(divide_16(level, finish), (vu16)vi16_splat(255));
    }
    vu8_store(row + x, sum16_narrow(sum));
}

INLINE void store_32(uint8_t *row, size_t x, sum32 sum, filter_finish finish) {
    UNROLLED_FOR(i, 4) sum.quarter[i] = divide_32(sum.quarter[i], finish);
    if (finish.type == ITEM_UINT8)
        vu8_store(row + x, sum16_narrow(sum32_narrow(sum)));
    else if (finish.type == ITEM_INT16)
        sum16_store(row + 2 * x, sum32_narrow(sum));
    else
        sum32_store(row + 4 * x, sum);
}

INLINE sum16 sum_pixels(const uint8_t *at, const located_pair *pairs, size_t count, int32_t start) {
    sum16 sum = sum16_splat(start);
    for (size_t i = 0; i < count; i++)
        sum = sum16_add_pair(sum, vu8_load(at + pairs[i].a), vu8_load(at + pairs[i].b), pairs[i].weights);
    return sum;
}

/* Calls `body(count, pairs, ...)`. Up to the five pairs of a 3x3 filter, they stay in registers. */
#define WITH_PAIRS(count, pairs, body, ...)                                                                  \
    do {                                                                                                     \
        located_pair few[5];                                                                                 \
        if (count <= 5) memcpy(few, pairs, count * sizeof *few);                                             \
        if (count == 2)                                                                                      \
            body(2, few, __VA_ARGS__);                                                                       \
        else if (count == 3)                                                                                 \
            body(3, few, __VA_ARGS__);                                                                       \
        else if (count == 5)                                                                                 \
            body(5, few, __VA_ARGS__);                                                                       \
        else                                                                                                 \
            body(count, pairs, __VA_ARGS__);                                                                 \
    } while (0)

INLINE void direct_rows(size_t count, const located_pair *pairs, filter_params p, image_tile t) {
    for (size_t y = 0; y < t.rows; y++) {
        const uint8_t *in = in_row(t, 0, y);
        for (size_t x = 0; x < t.columns; x += PIXELS)
            store_16(out_row(t, y), x, sum_pixels(in + x, pairs, count, p.first.start), p.finish);
    }
}

STAGE(filter_16, filter_params) {
    const located_pair *pairs = locate(t.scratch, p->first, t.in_stride_bytes[0]);
    WITH_PAIRS(p->first.count, pairs, direct_rows, *p, t);
}

STAGE(filter_32, filter_params) {
    const filter_params filter = *p;
    const located_pair *pairs = locate(t.scratch, filter.first, t.in_stride_bytes[0]);
    for (size_t y = 0; y < t.rows; y++) {
        const uint8_t *in = in_row(t, 0, y);
        for (size_t x = 0; x < t.columns; x += PIXELS) {
            sum32 sum = sum32_splat(filter.first.start);
            for (const located_pair *pair = pairs; pair < pairs + filter.first.count; pair++)
                sum = sum32_add_pair(sum, sum16_widen(vu8_load(in + x + pair->a)),
                                     sum16_widen(vu8_load(in + x + pair->b)), pair->weights);
            store_32(out_row(t, y), x, sum, filter.finish);
        }
    }
}

INLINE void horizontal_row(size_t count, const located_pair *pairs, int32_t start, const uint8_t *in,
                           sum16 *line, size_t steps) {
    for (size_t i = 0; i < steps; i++) line[i] = sum_pixels(in + i * PIXELS, pairs, count, start);
}

INLINE void vertical_row_16(size_t count, const located_pair *taps, filter_params p, const sum16 *ring,
                            uint8_t *out, size_t steps) {
    for (size_t i = 0; i < steps; i++) {
        sum16 sum = sum16_splat(p.second.start);
        for (size_t k = 0; k < count; k++)
            UNROLLED_FOR(h, 2)
                sum.half[h] = (vi16)((vu16)sum.half[h] +
                                     (vu16)ring[taps[k].a + i].half[h] * (vu16)vi32_splat(taps[k].weights));
        store_16(out, i * PIXELS, sum, p.finish);
    }
}

INLINE void vertical_row_32(size_t count, const located_pair *pairs, filter_params p, const sum16 *ring,
                            uint8_t *out, size_t steps) {
    for (size_t i = 0; i < steps; i++) {
        sum32 sum = sum32_splat(p.second.start);
        for (size_t k = 0; k < count; k++)
            sum = sum32_add_pair(sum, ring[pairs[k].a + i], ring[pairs[k].b + i], pairs[k].weights);
        store_32(out, i * PIXELS, sum, p.finish);
    }
}

INLINE void separable(filter_params p, image_tile t, bool is_wide) {
    const size_t steps = t.columns / PIXELS;
    sum16 *ring = t.scratch;
    located_pair *down = (located_pair *)(ring + ring_sums(&p, t.columns));
    const located_pair *across = locate(down + p.second.count, p.first, 0);
    for (size_t row = 0, slot = 0; row < t.rows + p.height - 1; row++) {
        WITH_PAIRS(p.first.count, across, horizontal_row, p.first.start, in_row(t, 0, row),
                   ring + slot * steps, steps);
        slot = slot + 1 == p.height ? 0 : slot + 1; /* Now the oldest row's. */
        if (row + 1 < p.height) continue;
        for (size_t k = 0; k < p.second.count; k++) {
            const tap_pair pair = p.second.pairs[k];
            const size_t a = slot + pair.row[0], b = slot + pair.row[1];
            down[k] = (located_pair){(a < p.height ? a : a - p.height) * steps,
                                     (b < p.height ? b : b - p.height) * steps, pair.weights};
        }
        uint8_t *out = out_row(t, row + 1 - p.height);
        if (is_wide)
            WITH_PAIRS(p.second.count, down, vertical_row_32, p, ring, out, steps);
        else
            WITH_PAIRS(p.second.count, down, vertical_row_16, p, ring, out, steps);
    }
}

STAGE(separable_16, filter_params) { separable(*p, t, false); }
STAGE(separable_32, filter_params) { separable(*p, t, true); }
