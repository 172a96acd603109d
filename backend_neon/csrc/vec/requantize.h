/* Turns four vsums into native bytes, where every scale is below 1 and nothing clamps.
 *
 * `scale_to_bytes` does so for any sums. Arm's dot product sets have a shorter way to the same bytes, for
 * *small* sums: those that fit 22 bits, and 16 bits once they are scaled. Such sums begin at `small_starts`,
 * go through `scale_small`, and are then narrowed in two halves. */
#pragma once
#include "vec/bytes.h"

INLINE vbytes scale_to_bytes(const vsum sum[4], const vf32 scale[4], int32_t zero_point) {
    vsum rounded[4];
    UNROLLED_FOR(j, 4) rounded[j] = vsum_round(vsum_to_f32(sum[j]) * scale[j]);
    return vbytes_narrow(rounded, zero_point);
}

#if defined(HAS_DOT)
enum { MAX_SMALL_RESULT = INT16_MAX - 256 }; /* Leaves room for a zero point. */

/* Whether sums that begin at `starts` and add `terms` products of two bytes are sure to be small. */
INLINE bool are_sums_small(const void *starts, const void *scales, size_t terms) {
    vf32 room = vf32_splat(1);
    UNROLLED_FOR(j, 4) {
        const vf32 start = vsum_to_f32(vsum_load((const int32_t *)starts + j * LANES));
        const vf32 sum = vabsq_f32(start) + (float)(terms * 128 * 128);
        const vf32 scaled = vabsq_f32(sum * vf32_load((const float *)scales + j * LANES));
        room = vf32_min(room, vf32_min(0x1p22f - 256 - sum, MAX_SMALL_RESULT - scaled));
    }
    return vminvq_f32(room) > 0;
}

/* Floats near this one are whole numbers, and their bits count up as integers do. So additions can convert
 * between the two, which a Neoverse N1 does four times as fast as its conversions. */
INLINE vf32 whole_float(int32_t zero_point) { return vf32_splat(0x1.8p23f + (float)zero_point); }

INLINE void small_starts(const void *starts, int32_t zero_point, vsum to[4]) {
    UNROLLED_FOR(j, 4) to[j] = vsum_load((const int32_t *)starts + j * LANES) + (vsum)whole_float(zero_point);
}

/* Leaves each result, with its zero point, in the low half of its lane. As assembly, the sums keep their
 * registers, and each step is done to all four before the next. The zero point must be even, as it is added
 * before rounding, and halves round to even. */
INLINE void scale_small(vsum sum[4], const vf32 scale[4], int32_t zero_point) {
    const vf32 whole = whole_float(zero_point);
    vsum a = sum[0], b = sum[1], c = sum[2], d = sum[3];
    __asm__ volatile("fsub %0.4s, %0.4s, %8.4s\n fsub %1.4s, %1.4s, %8.4s\n"
                     "fsub %2.4s, %2.4s, %8.4s\n fsub %3.4s, %3.4s, %8.4s\n"
                     "fmul %0.4s, %0.4s, %4.4s\n fmul %1.4s, %1.4s, %5.4s\n"
                     "fmul %2.4s, %2.4s, %6.4s\n fmul %3.4s, %3.4s, %7.4s\n"
                     "fadd %0.4s, %0.4s, %8.4s\n fadd %1.4s, %1.4s, %8.4s\n"
                     "fadd %2.4s, %2.4s, %8.4s\n fadd %3.4s, %3.4s, %8.4s"
                     : "+&w"(a), "+&w"(b), "+&w"(c), "+&w"(d)
                     : "w"(scale[0]), "w"(scale[1]), "w"(scale[2]), "w"(scale[3]), "w"(whole));
    sum[0] = a, sum[1] = b, sum[2] = c, sum[3] = d;
}

/* Results of which the first half is bytes already, and the second still has 16 bits. An in-order core does
 * well to do other work between the two halves. */
typedef struct {
    vbytes first, second;
} half_narrowed;

/* This also does the work of `vbytes_unzip`, at no further cost. */
INLINE half_narrowed narrow_first_half(const vsum x[4]) {
    vbytes first, second;
    __asm__ volatile("trn1 %0.8h, %2.8h, %4.8h\n trn1 %1.8h, %3.8h, %5.8h\n sqxtn %0.8b, %0.8h"
                     : "=&w"(first), "=w"(second)
                     : "w"(x[0]), "w"(x[1]), "w"(x[2]), "w"(x[3]));
    return (half_narrowed){first, second};
}

INLINE vbytes narrow_second_half(half_narrowed x) {
    vbytes both = x.first;
    __asm__ volatile("sqxtn2 %0.16b, %1.8h" : "+w"(both) : "w"(x.second));
    return both;
}
#else
/* Other sets have no shorter way. */
#define are_sums_small(starts, scales, terms) false

INLINE void small_starts(const void *starts, UNUSED int32_t zero_point, vsum to[4]) {
    memcpy(to, starts, 4 * sizeof(vsum));
}

INLINE void scale_small(vsum sum[4], const vf32 scale[4], int32_t zero_point) {
    UNROLLED_FOR(j, 4) sum[j] = vsum_round(vsum_to_f32(sum[j]) * scale[j]) + zero_point;
}

typedef vbytes half_narrowed;
INLINE half_narrowed narrow_first_half(const vsum x[4]) { return vbytes_narrow(x, 0); }
INLINE vbytes narrow_second_half(half_narrowed x) { return x; }
#endif
