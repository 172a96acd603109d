/* Resizing by area. */
#include "kernels/vision/resize_image_params.h"
#include "kernels/vision/stage.h"

INLINE void add_row(uint32_t *restrict sums, const uint8_t *row, size_t count, uint32_t weight) {
    for (size_t x = 0; x < count; x++) sums[x] += row[x] * weight;
}

INLINE void area_row(area_params p, const uint32_t *sums, uint8_t *out, size_t columns, size_t channels) {
    const uint64_t area = p.source[0] * p.source[1];
    const double inverse = 1 / (double)area;
    uint64_t left = p.target[1]; /* Of the source pixel at `sums`. */
    for (size_t x = 0; x < columns; x++) {
        uint64_t totals[4] = {0};
        uint64_t wanted = p.source[1];
        for (; wanted > left; wanted -= left, left = p.target[1], sums += channels)
            UNROLLED_FOR(c, channels) totals[c] += sums[c] * left;
        left -= wanted;
        UNROLLED_FOR(c, channels) {
            const int64_t total = (int64_t)(totals[c] + sums[c] * wanted + area / 2);
            /* The estimate is the quotient or one more. */
            const int64_t level = (int64_t)((double)total * inverse + 0.5);
            out[x * channels + c] = (uint8_t)(level - (level * (int64_t)area > total));
        }
    }
}

INLINE size_t sums_bytes(const area_params *p, UNUSED size_t columns) {
    return p->source[1] * p->channels * sizeof(uint32_t);
}
STAGE_SCRATCH(area, sums_bytes)

/* The exact mean under each pixel. A tile is whole rows, and scratch holds one of column sums. */
STAGE(area, area_params) {
    const size_t count = p->source[1] * p->channels, result_height = p->source[0], row_height = p->target[0];
    for (size_t y = 0; y < t.rows; y++) {
        const uint64_t top = (uint64_t)(t.y + y) * result_height, bottom = top + result_height;
        memset(t.scratch, 0, sums_bytes(p, t.columns));
        for (uint64_t row = top / row_height; row * row_height < bottom; row++) {
            const uint64_t start = row * row_height, end = start + row_height;
            const uint64_t overlap = (end < bottom ? end : bottom) - (start > top ? start : top);
            add_row(t.scratch, in_row(t, 0, (size_t)row), count, (uint32_t)overlap);
        }
        if (p->channels == 1)
            area_row(*p, t.scratch, out_row(t, y), t.columns, 1);
        else if (p->channels == 3)
            area_row(*p, t.scratch, out_row(t, y), t.columns, 3);
        else
            area_row(*p, t.scratch, out_row(t, y), t.columns, 4);
    }
}
