/* vec.h for Armv8.0. */
#pragma once
#include <arm_neon.h>

#define LANES 4
#define REGISTERS 32
typedef float32x4_t vf32;

INLINE vf32 vf32_splat(float x) { return vdupq_n_f32(x); }
INLINE vf32 vf32_load(const float *from) { return vld1q_f32(from); }
INLINE void vf32_store(float *to, vf32 x) { vst1q_f32(to, x); }

/* Loads that stay where they are written among the accumulations. A pair takes an in-order core one slot, but
 * holds up the next load for longer. Clang would compute each address into a register first, and keeps plain
 * loads in order anyway. */
#if defined(__clang__)
INLINE vf32 vf32_load_here(const void *from) { return vf32_load(from); }

INLINE void vf32_load_pair_here(const void *from, vf32 *to) {
    to[0] = vf32_load(from), to[1] = vf32_load((const float *)from + LANES);
}
#else
INLINE vf32 vf32_load_here(const void *from) {
    vf32 x;
    __asm__ volatile("ldr %q0, %1" : "=w"(x) : "m"(*(const vf32 *)from));
    return x;
}

INLINE void vf32_load_pair_here(const void *from, vf32 *to) {
    vf32 x, y;
    const vf32 *pair = from;
    __asm__ volatile("ldp %q0, %q1, %2" : "=w"(x), "=w"(y) : "Ump"(pair[0]), "m"(pair[1]));
    to[0] = x, to[1] = y;
}
#endif

INLINE vf32 vf32_load_first(const float *from, size_t count) {
    vf32 x = vld1q_lane_f32(from, vdupq_n_f32(0.0f), 0);
    if (count > 1) x = vld1q_lane_f32(from + 1, x, 1);
    if (count > 2) x = vld1q_lane_f32(from + 2, x, 2);
    return x;
}

INLINE void vf32_store_first(float *to, vf32 x, size_t count) {
    vst1q_lane_f32(to, x, 0);
    if (count > 1) vst1q_lane_f32(to + 1, x, 1);
    if (count > 2) vst1q_lane_f32(to + 2, x, 2);
}

INLINE vf32 vf32_fma(vf32 a, vf32 b, vf32 c) { return vfmaq_f32(c, a, b); }
INLINE void vf32_accumulate(vf32 *sum, vf32 a, vf32 b) {
    vf32 x = *sum;
    __asm__ volatile("fmla %0.4s, %1.4s, %2.4s" : "+w"(x) : "w"(a), "w"(b));
    *sum = x;
}

/* The same with one lane of `b`. */
INLINE void vf32_accumulate_lane(vf32 *sum, vf32 a, vf32 b, size_t lane) {
    vf32 x = *sum;
    if (lane == 0) __asm__ volatile("fmla %0.4s, %1.4s, %2.s[0]" : "+w"(x) : "w"(a), "w"(b));
    if (lane == 1) __asm__ volatile("fmla %0.4s, %1.4s, %2.s[1]" : "+w"(x) : "w"(a), "w"(b));
    if (lane == 2) __asm__ volatile("fmla %0.4s, %1.4s, %2.s[2]" : "+w"(x) : "w"(a), "w"(b));
    if (lane == 3) __asm__ volatile("fmla %0.4s, %1.4s, %2.s[3]" : "+w"(x) : "w"(a), "w"(b));
    *sum = x;
}

INLINE vf32 vf32_min(vf32 a, vf32 b) { return vminq_f32(a, b); }
INLINE vf32 vf32_max(vf32 a, vf32 b) { return vmaxq_f32(a, b); }
INLINE vf32 vf32_min_nan(vf32 a, vf32 b) { return vminq_f32(a, b); }
INLINE vf32 vf32_max_nan(vf32 a, vf32 b) { return vmaxq_f32(a, b); }
INLINE float vf32_sum(vf32 x) { return vaddvq_f32(x); }
INLINE float vf32_largest(vf32 x) { return vmaxvq_f32(x); }

typedef uint32x4_t vmask;
INLINE vmask vf32_less(vf32 a, vf32 b) { return vcltq_f32(a, b); }
INLINE vmask vf32_equal(vf32 a, vf32 b) { return vceqq_f32(a, b); }
INLINE vf32 vf32_select(vmask which, vf32 yes, vf32 no) { return vbslq_f32(which, yes, no); }

INLINE vf32 vf32_sqrt(vf32 x) { return vsqrtq_f32(x); }
INLINE vf32 vf32_round(vf32 x) { return vrndnq_f32(x); }
INLINE vf32 vf32_floor(vf32 x) { return vrndmq_f32(x); }

INLINE vf32 vf32_zip_low(vf32 a, vf32 b) { return vzip1q_f32(a, b); }
INLINE vf32 vf32_zip_high(vf32 a, vf32 b) { return vzip2q_f32(a, b); }
