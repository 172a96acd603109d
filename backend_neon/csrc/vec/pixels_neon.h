/* pixels.h for Armv8.0 NEON. Sums are in the order of the bytes. */
#pragma once
#include <arm_neon.h>

/* There is no product of unsigned and signed bytes, so pixels are made signed. */
#define PIXEL_BIAS 128

INLINE vu8 vu8_min(vu8 a, vu8 b) { return vminq_u8(a, b); }
INLINE vu8 vu8_max(vu8 a, vu8 b) { return vmaxq_u8(a, b); }
INLINE vu8 vu8_sub_sat(vu8 a, vu8 b) { return vqsubq_u8(a, b); }
INLINE vi16 vi16_max(vi16 a, vi16 b) { return vmaxq_s16(a, b); }
INLINE vu16 vu16_min(vu16 a, vu16 b) { return vminq_u16(a, b); }
INLINE vi16 vi16_add_sat(vi16 a, vi16 b) { return vqaddq_s16(a, b); }
INLINE vi16 vi16_mul_round(vi16 a, vi16 b) { return vqrdmulhq_s16(a, b); }
INLINE vi16 vi16_pack_blocks(vi32 a, vi32 b) { return vqmovn_high_s32(vqmovn_s32(a), b); }
INLINE vi16 vi16_load_bytes(const uint8_t *from) { return (vi16)vmovl_u8(vld1_u8(from)); }
INLINE void vi16_store_bytes(uint8_t *to, vi16 x) { vst1_u8(to, vqmovun_s16(x)); }

INLINE vu16 vu16_mul_high(vu16 a, vu16 b) {
    return vuzp2q_u16((vu16)vmull_u16(vget_low_u16(a), vget_low_u16(b)), (vu16)vmull_high_u16(a, b));
}

INLINE vu32 vu32_mul_high(vu32 a, vu32 b) {
    return vuzp2q_u32((vu32)vmull_u32(vget_low_u32(a), vget_low_u32(b)), (vu32)vmull_high_u32(a, b));
}

INLINE vi32 vi32_pair_sums(vi16 a, vi16 b) {
    return vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b));
}

INLINE vu8 vu8_shuffle(vu8 x, const uint8_t pattern[16]) { return vqtbl1q_u8(x, vld1q_u8(pattern)); }

INLINE void shuffle_16(uint8_t *to, const uint8_t *from, const uint8_t pattern[16]) {
    vst1q_u8(to, vu8_shuffle(vld1q_u8(from), pattern));
}

INLINE sum16 sum16_widen(vu8 x) { return (sum16){{(vi16)vmovl_u8(vget_low_u8(x)), (vi16)vmovl_high_u8(x)}}; }
INLINE sum16 sum16_doubled(vi16 x) { return (sum16){{vzip1q_s16(x, x), vzip2q_s16(x, x)}}; }
INLINE vu8 sum16_narrow(sum16 s) { return vqmovun_high_s16(vqmovun_s16(s.half[0]), s.half[1]); }
INLINE void sum16_store(uint8_t *to, sum16 s) {
    UNROLLED_FOR(i, 2) vu8_store(to + i * PIXELS, (vu8)s.half[i]);
}
INLINE void sum32_store(uint8_t *to, sum32 s) {
    UNROLLED_FOR(i, 4) vu8_store(to + i * PIXELS, (vu8)s.quarter[i]);
}

INLINE vu8 vu8_from_quarters(sum32 s) {
    const vi16 low = vuzp1q_s16((vi16)s.quarter[0], (vi16)s.quarter[1]),
               high = vuzp1q_s16((vi16)s.quarter[2], (vi16)s.quarter[3]);
    return vuzp1q_u8((vu8)low, (vu8)high);
}

INLINE sum16 sum16_add_pair(sum16 s, vu8 a, vu8 b, int32_t weights) {
    const int8x16_t pixels[2] = {(int8x16_t)(a ^ PIXEL_BIAS), (int8x16_t)(b ^ PIXEL_BIAS)};
    const int8x16_t both = (int8x16_t)vdupq_n_s32(weights);
    const int8x16_t each[2] = {vdupq_laneq_s8(both, 0), vdupq_laneq_s8(both, 1)};
    UNROLLED_FOR(i, 2) {
        s.half[0] = vmlal_s8(s.half[0], vget_low_s8(pixels[i]), vget_low_s8(each[i]));
        s.half[1] = vmlal_high_s8(s.half[1], pixels[i], each[i]);
    }
    return s;
}

INLINE sum32 sum32_add_pair(sum32 s, sum16 a, sum16 b, int32_t weights) {
    const int16x4_t w = (int16x4_t)vdup_n_s32(weights);
    UNROLLED_FOR(i, 2) {
        const vi32 low = vmlal_lane_s16(s.quarter[2 * i], vget_low_s16(a.half[i]), w, 0);
        const vi32 high = vmlal_high_lane_s16(s.quarter[2 * i + 1], a.half[i], w, 0);
        s.quarter[2 * i] = vmlal_lane_s16(low, vget_low_s16(b.half[i]), w, 1);
        s.quarter[2 * i + 1] = vmlal_high_lane_s16(high, b.half[i], w, 1);
    }
    return s;
}

INLINE void vu8_load_channels(const uint8_t *from, size_t channels, vu8 *x) {
    if (channels == 2) {
        const uint8x16x2_t two = vld2q_u8(from);
        UNROLLED_FOR(i, 2) x[i] = two.val[i];
    } else if (channels == 3) {
        const uint8x16x3_t three = vld3q_u8(from);
        UNROLLED_FOR(i, 3) x[i] = three.val[i];
    } else {
        const uint8x16x4_t four = vld4q_u8(from);
        UNROLLED_FOR(i, 4) x[i] = four.val[i];
    }
}

INLINE void vu8_store_channels(uint8_t *to, size_t channels, const vu8 *x) {
    if (channels == 3)
        vst3q_u8(to, ((uint8x16x3_t){{x[0], x[1], x[2]}}));
    else
        vst4q_u8(to, ((uint8x16x4_t){{x[0], x[1], x[2], x[3]}}));
}
