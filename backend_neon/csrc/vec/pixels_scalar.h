/* pixels.h in plain C, a lane at a time. Sums are in the order of the bytes. */
#pragma once

#define PIXEL_BIAS 0

/* A vector of `type` whose lane `i` is `expression`. */
#define EACH_LANE(type, expression)                                                                          \
    ({                                                                                                       \
        type lanes_ = {0};                                                                                   \
        for (size_t i = 0; i < sizeof lanes_ / sizeof lanes_[0]; i++) lanes_[i] = (expression);              \
        lanes_;                                                                                              \
    })

INLINE int clamp_lane(int x, int low, int high) { return x < low ? low : x > high ? high : x; }

INLINE vu8 vu8_min(vu8 a, vu8 b) { return a ^ ((a ^ b) & (vu8)(b < a)); }
INLINE vu8 vu8_max(vu8 a, vu8 b) { return a ^ ((a ^ b) & (vu8)(b > a)); }
INLINE vu8 vu8_sub_sat(vu8 a, vu8 b) { return a - vu8_min(a, b); }
INLINE vi16 vi16_max(vi16 a, vi16 b) { return a ^ ((a ^ b) & (b > a)); }
INLINE vu16 vu16_min(vu16 a, vu16 b) { return a ^ ((a ^ b) & (vu16)(b < a)); }
INLINE vi16 vi16_add_sat(vi16 a, vi16 b) {
    return EACH_LANE(vi16, clamp_lane(a[i] + b[i], INT16_MIN, INT16_MAX));
}
INLINE vi16 vi16_mul_round(vi16 a, vi16 b) { return EACH_LANE(vi16, (a[i] * b[i] + (1 << 14)) >> 15); }
INLINE vu16 vu16_mul_high(vu16 a, vu16 b) { return EACH_LANE(vu16, (uint32_t)a[i] * b[i] >> 16); }
INLINE vu32 vu32_mul_high(vu32 a, vu32 b) { return EACH_LANE(vu32, (uint64_t)a[i] * b[i] >> 32); }
INLINE vi32 vi32_pair_sums(vi16 a, vi16 b) {
    return EACH_LANE(vi32, a[2 * i] * b[2 * i] + a[2 * i + 1] * b[2 * i + 1]);
}
INLINE vi16 vi16_load_bytes(const uint8_t *from) { return EACH_LANE(vi16, from[i]); }

INLINE vi16 vi16_pack_blocks(vi32 a, vi32 b) {
    return EACH_LANE(vi16, clamp_lane(i < 4 ? a[i % 4] : b[i % 4], INT16_MIN, INT16_MAX));
}

INLINE void vi16_store_bytes(uint8_t *to, vi16 x) {
    for (size_t i = 0; i < PIXELS / 2; i++) to[i] = (uint8_t)x[i];
}

INLINE vu8 vu8_shuffle(vu8 x, const uint8_t pattern[16]) {
    return EACH_LANE(vu8, pattern[i] == ZEROED ? 0 : x[pattern[i] % 16]);
}

INLINE void shuffle_16(uint8_t *to, const uint8_t *from, const uint8_t pattern[16]) {
    for (size_t i = 0; i < 16; i++) to[i] = pattern[i] == ZEROED ? 0 : from[pattern[i]];
}

INLINE sum16 sum16_widen(vu8 x) { return (sum16){{EACH_LANE(vi16, x[i]), EACH_LANE(vi16, x[8 + i])}}; }
INLINE sum16 sum16_doubled(vi16 x) {
    return (sum16){{EACH_LANE(vi16, x[i / 2]), EACH_LANE(vi16, x[4 + i / 2])}};
}
INLINE vu8 sum16_narrow(sum16 s) { return EACH_LANE(vu8, clamp_lane(s.half[i / 8][i % 8], 0, 255)); }
INLINE void sum16_store(void *to, sum16 s) { memcpy(to, &s, sizeof s); }
INLINE void sum32_store(void *to, sum32 s) { memcpy(to, &s, sizeof s); }

INLINE vu8 vu8_from_quarters(sum32 s) { return EACH_LANE(vu8, s.quarter[i / 4][i % 4]); }

INLINE sum16 sum16_add_pair(sum16 s, vu8 a, vu8 b, int32_t weights) {
    const vu16 w0 = (vu16)vi16_splat((int8_t)weights), w1 = (vu16)vi16_splat((int8_t)(weights >> 8));
    UNROLLED_FOR(h, 2)
        s.half[h] =
            (vi16)((vu16)s.half[h] + (vu16)sum16_widen(a).half[h] * w0 + (vu16)sum16_widen(b).half[h] * w1);
    return s;
}

INLINE sum32 sum32_add_pair(sum32 s, sum16 a, sum16 b, int32_t weights) {
    const int w0 = (int16_t)weights, w1 = weights >> 16;
    UNROLLED_FOR(q, 4)
        s.quarter[q] +=
            EACH_LANE(vi32, a.half[q / 2][q % 2 * 4 + i] * w0 + b.half[q / 2][q % 2 * 4 + i] * w1);
    return s;
}

INLINE void vu8_load_channels(const uint8_t *from, size_t channels, vu8 *x) {
    UNROLLED_FOR(c, channels) x[c] = EACH_LANE(vu8, from[i * channels + c]);
}

INLINE void vu8_store_channels(uint8_t *to, size_t channels, const vu8 *x) {
    for (size_t i = 0; i < PIXELS; i++)
        UNROLLED_FOR(c, channels) to[i * channels + c] = x[c][i];
}
