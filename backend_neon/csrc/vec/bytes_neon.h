/* bytes.h for Armv8.0, and for the dot product of Armv8.2. */
#pragma once

typedef int8_t byte;
typedef int8x16_t vbytes;
typedef int32x4_t vsum;

INLINE vbytes vbytes_min(vbytes a, vbytes b) { return vminq_s8(a, b); }
INLINE vbytes vbytes_max(vbytes a, vbytes b) { return vmaxq_s8(a, b); }
INLINE vf32 vsum_to_f32(vsum x) { return vcvtq_f32_s32(x); }
INLINE vsum vsum_round(vf32 x) { return vcvtnq_s32_f32(x); }
INLINE vsum vsum_round_large(vf32 x) { return vsum_round(x); }
INLINE vsum vsum_round_any(vf32 x) { return vsum_round(x); }

INLINE void vbytes_widen(vbytes x, vsum wide[4]) {
    const int16x8_t first = vmovl_s8(vget_low_s8(x)), second = vmovl_high_s8(x);
    wide[0] = vmovl_s16(vget_low_s16(first));
    wide[1] = vmovl_high_s16(first);
    wide[2] = vmovl_s16(vget_low_s16(second));
    wide[3] = vmovl_high_s16(second);
}

INLINE vbytes vbytes_narrow(const vsum wide[4], int32_t zero_point) {
    const int16x8_t zero = vdupq_n_s16((int16_t)zero_point);
    const int16x8_t first = vqaddq_s16(vqmovn_high_s32(vqmovn_s32(wide[0]), wide[1]), zero);
    const int16x8_t second = vqaddq_s16(vqmovn_high_s32(vqmovn_s32(wide[2]), wide[3]), zero);
    return vqmovn_high_s16(vqmovn_s16(first), second);
}

INLINE vbytes vbytes_gather(vbytes x) { return x; }
INLINE vbytes vbytes_spread(vbytes x) { return x; }

/* Four vectors are all ready here, before the work that follows begins. Otherwise the compiler runs one of
 * them ahead of the others, and an in-order core waits for each of its results. */
#define keep_in_step(x) __asm__ volatile("" : "+w"((x)[0]), "+w"((x)[1]), "+w"((x)[2]), "+w"((x)[3]))

/* A whole vector holds DOT_LANES lanes of factors, and VSUM_DOT_LANE gives one of them to every sum. */
#if defined(HAS_DOT)
#define DOT 4
#define DOT_LANES 4
/* With the intrinsic, GCC 12 moves sums between registers, and each load to just before its use. */
#define VSUM_DOT_LANE(sum, factors, lane, weights)                                                           \
    ({                                                                                                       \
        vsum result = sum;                                                                                   \
        __asm__ volatile("sdot %0.4s, %1.16b, %2.4b[" #lane "]"                                              \
                         : "+w"(result)                                                                      \
                         : "w"(weights), "w"(factors));                                                      \
        result;                                                                                              \
    })
typedef int8_t factor;
typedef int8_t weight;
typedef int8x16_t vdot;
typedef int8x16_t vfactors;

INLINE vsum vsum_dot(vsum sum, vdot factors, vdot weights) {
    __asm__("sdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(factors), "w"(weights));
    return sum;
}
INLINE vdot vdot_load(const weight *from) { return vld1q_s8(from); }
INLINE vdot vdot_load_here(const weight *from) { return (vdot)vf32_load_here(from); }
INLINE void vdot_load_pair_here(const weight *from, vdot *to) {
    vf32 pair[2];
    vf32_load_pair_here(from, pair);
    UNROLLED_FOR(i, 2) to[i] = (vdot)pair[i];
}
INLINE vfactors vfactors_load(const factor *from) { return vld1q_s8(from); }

/* The same DOT factors in every lane. */
INLINE vdot vdot_splat(const factor *from) {
    int32_t lane;
    memcpy(&lane, from, sizeof lane);
    return (vdot)vdupq_n_s32(lane);
}

/* The same byte of three vectors side by side in each lane: the even bytes first, and then the odd ones.
 * Each byte of `c` brings its neighbour along, which saves two shuffles. See vec/triples.h. */
INLINE void vdot_zip(vbytes a, vbytes b, vbytes c, vdot out[1][4]) {
    const int16x8_t pairs[2] = {(int16x8_t)vtrn1q_s8(a, b), (int16x8_t)vtrn2q_s8(a, b)};
    UNROLLED_FOR(odd, 2) {
        out[0][2 * odd] = (vdot)vzip1q_s16(pairs[odd], (int16x8_t)c);
        out[0][2 * odd + 1] = (vdot)vzip2q_s16(pairs[odd], (int16x8_t)c);
    }
    keep_in_step(out[0]);
}
#else
#define DOT 1
#define DOT_LANES 8
#define VSUM_DOT_LANE(sum, factors, lane, weights) vmlal_laneq_s16(sum, weights, factors, lane)
typedef int16_t factor;
typedef int16x4_t vdot;
typedef int16x8_t vfactors;

#if defined(NARROW_WEIGHTS) /* See micro/generic/narrow.h. */
typedef int8_t weight;
INLINE vdot vdot_load(const weight *from) {
    int32_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    return vget_low_s16(vmovl_s8((int8x8_t)vdup_n_s32(bytes)));
}
#else
typedef int16_t weight;
INLINE vdot vdot_load(const weight *from) { return vld1_s16(from); }
#endif

INLINE vsum vsum_dot(vsum sum, vdot factors, vdot weights) { return vmlal_s16(sum, factors, weights); }
INLINE vdot vdot_load_here(const weight *from) { return vdot_load(from); }
INLINE void vdot_load_pair_here(const weight *from, vdot *to) {
    UNROLLED_FOR(i, 2) to[i] = vdot_load(from + i * LANES);
}
INLINE vfactors vfactors_load(const factor *from) { return vld1q_s16(from); }
INLINE vdot vdot_splat(const factor *from) { return vld1_dup_s16(from); }

INLINE void vdot_zip(vbytes a, vbytes b, vbytes c, vdot out[3][4]) {
    const vbytes rows[3] = {a, b, c};
    UNROLLED_FOR(i, 3) {
        const int16x8_t first = vmovl_s8(vget_low_s8(rows[i])), second = vmovl_high_s8(rows[i]);
        out[i][0] = vget_low_s16(first);
        out[i][1] = vget_high_s16(first);
        out[i][2] = vget_low_s16(second);
        out[i][3] = vget_high_s16(second);
    }
}
#endif
