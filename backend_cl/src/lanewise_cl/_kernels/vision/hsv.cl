/* Between RGB and HSV, as the operators RgbToHsv and HsvToRgb define it. Grid: pixels. */
#include "common.h"

INLINE int rounded(int dividend, int divisor) { return (2 * dividend + divisor) / max(2 * divisor, 1); }

kernel void rgb_to_hsv(INPUT(uchar, x), TENSOR(uchar, y), int pixels, int is_bgr) {
    const int at = get_global_id(0);
    if (at >= pixels) return;
    const int3 stored = convert_int3(vload3(at, x + x_first)), rgb = is_bgr ? stored.zyx : stored;
    const int value = max(max(rgb.x, rgb.y), rgb.z), chroma = value - min(min(rgb.x, rgb.y), rgb.z);
    const int sixths = value == rgb.x   ? rgb.y - rgb.z + 6 * chroma
                       : value == rgb.y ? rgb.z - rgb.x + 2 * chroma
                                        : rgb.x - rgb.y + 4 * chroma;
    const int3 hsv = (int3)(rounded(30 * sixths, chroma) % 180, rounded(255 * chroma, value), value);
    vstore3(convert_uchar3(hsv), at, y + y_first);
}

kernel void hsv_to_rgb(INPUT(uchar, x), TENSOR(uchar, y), int pixels, int is_bgr) {
    const int at = get_global_id(0);
    if (at >= pixels) return;
    const uint3 hsv = convert_uint3(vload3(at, x + x_first));
    const uint3 own_hues = is_bgr ? (uint3)(120, 60, 0) : (uint3)(0, 60, 120);
    const uint3 apart = abs_diff((uint3)(hsv.x % 180), own_hues), distance = min(apart, 180 - apart);
    const uint3 fade = clamp(distance, 30u, 60u) - 30;
    vstore3(convert_uchar3(hsv.z - ((hsv.z * hsv.y * fade * 1097 >> 16) + 64 >> 7)), at, y + y_first);
}
