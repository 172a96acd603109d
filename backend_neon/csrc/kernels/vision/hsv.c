/* Between RGB and HSV, as the operators RgbToHsv and HsvToRgb define it. A step is PIXELS pixels. */
#include "kernels/vision/hsv_params.h"
#include "kernels/vision/stage.h"
#include "vec/wide_pixels.h"

enum { HUES = 180, SIXTH = HUES / 6 };

INLINE vu8 choose(vu8 mask, vu8 yes, vu8 no) { return (yes & mask) | (no & ~mask); }

/* `factor * a / b` rounded half up, for a >= 0 and b > 0. A float quotient is exact at each half, and any
 * other lies too far from a half to be rounded across it. */
INLINE vu8 scaled_ratio(int factor, sum16 a, sum16 b) {
    const sum32 zero = sum32_splat(0), dividend = sum32_add_pair(zero, a, sum16_splat(0), factor),
                divisor = sum32_add_pair(zero, b, sum16_splat(0), 1);
    sum32 rounded;
    UNROLLED_FOR(q, 4) {
        const floats quotient = __builtin_convertvector(dividend.quarter[q], floats) /
                                __builtin_convertvector(divisor.quarter[q], floats);
        rounded.quarter[q] = __builtin_convertvector(quotient + 0.5f, vi32);
    }
    return sum16_narrow(sum32_narrow(rounded));
}

/* A pixel lies in the third of the circle around its largest channel, which starts a sixth before that. */
INLINE vu8 hue_of(vu8 red, vu8 green, vu8 blue, vu8 value, vu8 chroma) {
    const vu8 is_red = (vu8)(value == red), is_green = (vu8)(value == green);
    const sum16 next = sum16_widen(choose(is_red, green, choose(is_green, blue, red)));
    const sum16 previous = sum16_widen(choose(is_red, blue, choose(is_green, red, green)));
    const sum16 divisor = sum16_widen(vu8_max(chroma, vu8_splat(1)));
    sum16 along;
    UNROLLED_FOR(h, 2) along.half[h] = divisor.half[h] + next.half[h] - previous.half[h];
    const vu8 start =
        choose(is_red, vu8_splat(5 * SIXTH), choose(is_green, vu8_splat(SIXTH), vu8_splat(3 * SIXTH)));
    return start + scaled_ratio(SIXTH, along, divisor);
}

/* Below HUES, the subtraction wraps to a larger number. */
INLINE vu8 on_circle(vu8 hue) { return vu8_min(hue, hue - HUES); }

STAGE(rgb_to_hsv, hsv_params) {
    const bool is_bgr = p->is_bgr;
    for (size_t y = 0; y < t.rows; y++)
        for (size_t x = 0; x < t.columns; x += PIXELS) {
            vu8 in[3];
            vu8_load_channels((const uint8_t *)in_row(t, 0, y) + 3 * x, 3, in);
            const vu8 red = is_bgr ? in[2] : in[0], green = in[1], blue = is_bgr ? in[0] : in[2];
            const vu8 value = vu8_max(vu8_max(red, green), blue);
            const vu8 chroma = value - vu8_min(vu8_min(red, green), blue);
            const vu8 hsv[3] = {
                on_circle(hue_of(red, green, blue, value, chroma)),
                scaled_ratio(255, sum16_widen(chroma), sum16_widen(vu8_max(value, vu8_splat(1)))),
                value,
            };
            vu8_store_channels((uint8_t *)out_row(t, y) + 3 * x, 3, hsv);
        }
}

/* What a channel whose own hue is `own` lacks of the pixel's value. `chroma` is value times saturation. */
INLINE vu8 shortfall(vu8 hue, vu8 own, sum16 chroma) {
    const vu8 apart = vu8_max(hue, own) - vu8_min(hue, own), distance = vu8_min(apart, HUES - apart);
    sum16 fade = sum16_widen(vu8_min(vu8_sub_sat(distance, vu8_splat(SIXTH)), vu8_splat(SIXTH)));
    UNROLLED_FOR(h, 2)
        fade.half[h] = (vi16)((vu16_mul_high((vu16)chroma.half[h], (vu16)fade.half[h] * 1097) + 64) >> 7);
    return sum16_narrow(fade);
}

STAGE(hsv_to_rgb, hsv_params) {
    const vu8 own_hues[3] = {vu8_splat(p->is_bgr ? 4 * SIXTH : 0), vu8_splat(2 * SIXTH),
                             vu8_splat(p->is_bgr ? 0 : 4 * SIXTH)};
    for (size_t y = 0; y < t.rows; y++)
        for (size_t x = 0; x < t.columns; x += PIXELS) {
            vu8 hsv[3], out[3];
            vu8_load_channels((const uint8_t *)in_row(t, 0, y) + 3 * x, 3, hsv);
            const sum16 saturation = sum16_widen(hsv[1]), value = sum16_widen(hsv[2]);
            sum16 chroma;
            UNROLLED_FOR(h, 2) chroma.half[h] = (vi16)((vu16)value.half[h] * (vu16)saturation.half[h]);
            UNROLLED_FOR(c, 3) out[c] = hsv[2] - shortfall(on_circle(hsv[0]), own_hues[c], chroma);
            vu8_store_channels((uint8_t *)out_row(t, y) + 3 * x, 3, out);
        }
}
