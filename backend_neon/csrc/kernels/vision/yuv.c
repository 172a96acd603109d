/* Conversion to YUV: from grey, RGB or RGBA as a stage whose step is PIXELS pixels, and from other YUV. */
#include "kernels/vision/stage.h"
#include "kernels/vision/yuv_params.h"
#include "vec/rgb.h"

/* Each lane of `levels` is the sum of `pixels` pixels, which is 1 or 2. */
INLINE sum16 weighted_mean(weighted_channels formula, rgb_levels levels, int pixels) {
    sum32 sum = rgb_weighted(levels, formula.weights, pixels * formula.bias);
    UNROLLED_FOR(q, 4) sum.quarter[q] >>= 14 + pixels;
    return sum32_narrow(sum);
}

INLINE vu8 luma_of(weighted_channels formula, rgb_levels pixels) {
    return sum16_narrow(weighted_mean(formula, pixels, 1));
}

/* One lane for each pair of pixels: from its mean, or else from its first. */
INLINE vi16 chroma_of(weighted_channels formula, rgb_levels pixels, bool averages) {
    const vi16 chroma = weighted_mean(formula, rgb_of_pairs(pixels, averages), 1 + averages).half[0];
    return (vi16)vu16_min((vu16)chroma, (vu16)vi16_splat(255));
}

INLINE vi16 side_by_side(vi16 first, vi16 second) { return (vi16)((vu16)first | (vu16)second << 8); }

/* A whole step's `size` bytes, unless the row ends after `count` of them. */
INLINE void store_part(uint8_t *to, const void *bytes, size_t size, size_t count) {
    if (__builtin_expect(count >= size, 1))
        memcpy(to, bytes, size);
    else
        memcpy(to, bytes, count);
}

INLINE void encode_422(encode_params p, image_tile t, size_t channels) {
    for (size_t y = 0; y < t.rows; y++)
        for (size_t x = 0; x < t.columns; x += PIXELS) {
            const rgb_levels pixels = rgb_load((const uint8_t *)in_row(t, 0, y) + channels * x, channels);
            const vu8 luma = luma_of(p.luma, pixels);
            const vu8 chroma =
                (vu8)side_by_side(chroma_of(p.chroma[0], pixels, true), chroma_of(p.chroma[1], pixels, true));
            sum16 first = sum16_widen(p.target == LAYOUT_YUYV ? luma : chroma);
            const sum16 second = sum16_widen(p.target == LAYOUT_YUYV ? chroma : luma);
            UNROLLED_FOR(h, 2) first.half[h] = side_by_side(first.half[h], second.half[h]);
            sum16_store((uint8_t *)out_row(t, y) + 2 * x, first);
        }
}

/* The output is `whole`, so edge tiles do not protect it. */
INLINE void encode_420(encode_params p, image_tile t, size_t channels) {
    uint8_t *frame = t.out[0] - 2 * t.y * p.width, *chroma_planes = frame + p.height * p.width;
    for (size_t y = 0; y < t.rows; y++)
        for (size_t x = 0; x < t.columns; x += PIXELS) {
            const size_t row = t.y + y, column = t.x + x, left = p.width - column;
            vi16 chroma[2];
            UNROLLED_FOR(j, 2) {
                const rgb_levels pixels =
                    rgb_load((const uint8_t *)in_row(t, 0, 2 * y + j) + channels * x, channels);
                const vu8 luma = luma_of(p.luma, pixels);
                store_part(frame + (2 * row + j) * p.width + column, &luma, PIXELS, left);
                if (j == 0)
                    UNROLLED_FOR(i, 2) chroma[i] = chroma_of(p.chroma[i], pixels, false);
            }
            if (p.target == LAYOUT_NV12) {
                const vi16 both = side_by_side(chroma[0], chroma[1]);
                store_part(chroma_planes + row * p.width + column, &both, PIXELS, left);
                continue;
            }
            UNROLLED_FOR(i, 2) {
                uint8_t bytes[PIXELS / 2];
                vi16_store_bytes(bytes, chroma[i]);
                uint8_t *to = chroma_planes + (i * p.height / 2 + row) * (p.width / 2) + column / 2;
                store_part(to, bytes, PIXELS / 2, left / 2);
            }
        }
}

INLINE void encode(encode_params p, image_tile t, size_t channels) {
    if (p.target == LAYOUT_YUYV || p.target == LAYOUT_UYVY)
        encode_422(p, t, channels);
    else
        encode_420(p, t, channels);
}

STAGE(encode_yuv, encode_params) {
    if (p->channels == 1) encode(*p, t, 1);
    if (p->channels == 3) encode(*p, t, 3);
    if (p->channels == 4) encode(*p, t, 4);
}

KERNEL(repack_yuv, repack_params) {
    const color_component source = p->source, target = p->target;
    const size_t width = p->width;
    for (size_t row = begin; row < end; row++) {
        const uint8_t *in = address_of(run, source.start);
        in += (row << target.y_shift >> source.y_shift) * source.stride;
        uint8_t *out = (uint8_t *)address_of(run, target.start) + row * target.stride;
        if (source.step == 1 && target.step == 1)
            memcpy(out, in, width);
        else
            for (size_t x = 0; x < width; x++) out[x * target.step] = in[x * source.step];
    }
}
