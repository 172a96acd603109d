/* Conversion to grey, RGB or RGBA: a stage whose step is PIXELS pixels. */
#include "kernels/vision/color_params.h"
#include "kernels/vision/stage.h"

/* What chroma adds to red, green and blue, in 64ths. `u` and `v` have their bytes in the upper halves. */
INLINE void chroma_terms(color_params p, vi16 u, vi16 v, vi16 terms[3]) {
    u ^= INT16_MIN, v ^= INT16_MIN;
    terms[0] = vi16_mul_round(v, vi16_splat(p.red_v));
    terms[1] = vi16_mul_round(u, vi16_splat(p.green_u)) + vi16_mul_round(v, vi16_splat(p.green_v));
    terms[2] = vi16_mul_round(u, vi16_splat(p.blue_u));
}

INLINE vi16 raised(vi16 x) { return (vi16)((vu16)x << 8); }

INLINE void decode(color_params p, color_layout source, const uint8_t *const in[3], size_t x, vu8 rgb[3]) {
    const bool is_packed = source == LAYOUT_YUYV || source == LAYOUT_UYVY;
    const size_t luma_at = source == LAYOUT_UYVY;
    vu8 packed[2];
    if (is_packed)
        vu8_load_channels(in[0] + 2 * x, 2, packed);
    else
        packed[0] = vu8_load(in[0] + x);
    sum16 terms[3];
    vi16 some[3];
    if (source == LAYOUT_YUV444) {
        const sum16 u = sum16_widen(vu8_load(in[1] + x)), v = sum16_widen(vu8_load(in[2] + x));
        UNROLLED_FOR(h, 2) {
            chroma_terms(p, raised(u.half[h]), raised(v.half[h]), some);
            UNROLLED_FOR(c, 3) terms[c].half[h] = some[c];
        }
    } else {
        if (source == LAYOUT_I420) {
            chroma_terms(p, raised(vi16_load_bytes(in[1] + x / 2)), raised(vi16_load_bytes(in[2] + x / 2)),
                         some);
        } else {
            const vi16 both = (vi16)(is_packed ? packed[1 - luma_at] : vu8_load(in[1] + x));
            const vi16 first = raised(both), second = both & -256;
            chroma_terms(p, p.swaps_chroma ? second : first, p.swaps_chroma ? first : second, some);
        }
        UNROLLED_FOR(c, 3) terms[c] = sum16_doubled(some[c]);
    }
    sum16 luma = sum16_widen(vu8_sub_sat(packed[luma_at], vu8_splat((uint8_t)p.black)));
    UNROLLED_FOR(h, 2) luma.half[h] = vi16_mul_round(luma.half[h] << 7, vi16_splat(p.gain)) + 32;
    UNROLLED_FOR(c, 3) {
        UNROLLED_FOR(h, 2) terms[c].half[h] = vi16_add_sat(luma.half[h], terms[c].half[h]) >> 6;
        rgb[c] = sum16_narrow(terms[c]);
    }
}

INLINE vu8 gray_of(color_params p, const vu8 pixels[3]) {
    const int32_t first_two = p.gray_weights[0] | p.gray_weights[1] << 16;
    sum32 sum =
        sum32_add_pair(sum32_splat(1 << 14), sum16_widen(pixels[0]), sum16_widen(pixels[1]), first_two);
    sum = sum32_add_pair(sum, sum16_widen(pixels[2]), sum16_splat(0), p.gray_weights[2]);
    UNROLLED_FOR(q, 4) sum.quarter[q] >>= 15;
    return sum16_narrow(sum32_narrow(sum));
}

INLINE void convert(color_params p, image_tile t, color_layout source) {
    const size_t y_shift = source == LAYOUT_NV12 || source == LAYOUT_I420;
    const size_t planes = source == LAYOUT_NV12                              ? 2
                          : source == LAYOUT_I420 || source == LAYOUT_YUV444 ? 3
                                                                             : 1;
    for (size_t y = 0; y < t.rows; y++) {
        const uint8_t *in[3] = {in_row(t, 0, y)};
        for (size_t i = 1; i < planes; i++) in[i] = in_row(t, i, ((t.y + y) >> y_shift) - (t.y >> y_shift));
        uint8_t *out = out_row(t, y);
        for (size_t x = 0; x < t.columns; x += PIXELS) {
            vu8 pixels[4] = {[3] = vu8_splat(255)};
            if (source == LAYOUT_GRAY)
                pixels[0] = pixels[1] = pixels[2] = vu8_load(in[0] + x);
            else if (source == LAYOUT_RGB)
                vu8_load_channels(in[0] + 3 * x, 3, pixels);
            else if (source == LAYOUT_RGBA)
                vu8_load_channels(in[0] + 4 * x, 4, pixels);
            else
                decode(p, source, in, x, pixels);
            if ((source == LAYOUT_RGB || source == LAYOUT_RGBA) && p.target == LAYOUT_GRAY) {
                vu8_store(out + x, gray_of(p, pixels));
                continue;
            }
            const vu8 ordered[4] = {p.swaps_red_and_blue ? pixels[2] : pixels[0], pixels[1],
                                    p.swaps_red_and_blue ? pixels[0] : pixels[2], pixels[3]};
            if (p.target == LAYOUT_RGB)
                vu8_store_channels(out + 3 * x, 3, ordered);
            else
                vu8_store_channels(out + 4 * x, 4, ordered);
        }
    }
}

STAGE(convert_color, color_params) {
    if (p->source == LAYOUT_GRAY) convert(*p, t, LAYOUT_GRAY);
    if (p->source == LAYOUT_RGB) convert(*p, t, LAYOUT_RGB);
    if (p->source == LAYOUT_RGBA) convert(*p, t, LAYOUT_RGBA);
    if (p->source == LAYOUT_NV12) convert(*p, t, LAYOUT_NV12);
    if (p->source == LAYOUT_I420) convert(*p, t, LAYOUT_I420);
    if (p->source == LAYOUT_YUV444) convert(*p, t, LAYOUT_YUV444);
    if (p->source == LAYOUT_YUYV) convert(*p, t, LAYOUT_YUYV);
    if (p->source == LAYOUT_UYVY) convert(*p, t, LAYOUT_UYVY);
}
