/* Bilinear demosaicing. A tile has whole rows, as the outermost pixels copy results and not sources. */
#include "kernels/vision/bayer_params.h"
#include "kernels/vision/stage.h"

/* Which colours a row measures, and where. */
typedef struct {
    bool starts_with_green; /* At column 1, where the inner pixels start. */
    bool has_first_channel; /* Its colour besides green is the result's first channel, not its last. */
} row_colors;

/* PIXELS results, from PIXELS + 2 columns of three rows. Each 16-bit lane does two neighbouring pixels. */
INLINE void interpolate(const uint8_t *in, size_t stride, row_colors colors, uint8_t *out) {
    /* Four columns around the pair, mirrored if need be so that the green pixel is in column 2. */
    vu16 rows[3][4];
    UNROLLED_FOR(j, 3)
        UNROLLED_FOR(i, 4) {
            const vu16 two = (vu16)vu8_load(in + j * stride + (i & 2));
            rows[j][colors.starts_with_green ? 3 - i : i] = i % 2 ? two >> 8 : two & 255;
        }
    const vu16 *middle = rows[1];
    vu16 outer[3];
    UNROLLED_FOR(i, 3) outer[i] = rows[0][i] + rows[2][i];

    /* The row's own colour, green, and the colour of the rows above and below. */
    const vu16 at_color[3] = {middle[1], (middle[0] + middle[2] + outer[1] + 2) >> 2,
                              (outer[0] + outer[2] + 2) >> 2};
    const vu16 at_green[3] = {(middle[1] + middle[3] + 1) >> 1, middle[2], (outer[2] + 1) >> 1};
    vu8 channels[3];
    UNROLLED_FOR(c, 3)
        channels[colors.has_first_channel ? c : 2 - c] =
            (vu8)(colors.starts_with_green ? at_green[c] | at_color[c] << 8 : at_color[c] | at_green[c] << 8);
    vu8_store_channels(out, 3, channels);
}

INLINE void interpolate_row(const uint8_t *in, size_t stride, row_colors colors, uint8_t *out, size_t count) {
    size_t x = 0;
    for (; x + PIXELS <= count; x += PIXELS) interpolate(in + x, stride, colors, out + 3 * x);
    if (x == count) return;
    uint8_t last_in[3 * (PIXELS + 2)] = {0}, last_out[3 * PIXELS];
    UNROLLED_FOR(j, 3) memcpy(last_in + j * (PIXELS + 2), in + j * stride + x, count - x + 2);
    interpolate(last_in, PIXELS + 2, colors, last_out);
    memcpy(out + 3 * x, last_out, 3 * (count - x));
}

STAGE(demosaic, bayer_params) {
    const size_t stride = t.in_stride_bytes[0], inner = t.columns - 2;
    for (size_t y = 0; y < t.rows; y++) {
        const size_t centre = min_size(max_size(t.y + y, 1), t.in_height - 2);
        const bool has_first = centre % 2 == p->first_row, starts_with_green = has_first == !p->first_column;
        const uint8_t *in = (const uint8_t *)((uintptr_t)t.in[0] + (centre - 1) * stride);
        uint8_t *out = out_row(t, y);
        if (has_first && starts_with_green)
            interpolate_row(in, stride, (row_colors){true, true}, out + 3, inner);
        if (has_first && !starts_with_green)
            interpolate_row(in, stride, (row_colors){false, true}, out + 3, inner);
        if (!has_first && starts_with_green)
            interpolate_row(in, stride, (row_colors){true, false}, out + 3, inner);
        if (!has_first && !starts_with_green)
            interpolate_row(in, stride, (row_colors){false, false}, out + 3, inner);
        memcpy(out, out + 3, 3);
        memcpy(out + 3 * (inner + 1), out + 3 * inner, 3);
    }
}
