/* What depthwise kernels need to know of `vdot_zip`, which puts the same byte of three vectors into one lane.
 *
 * Narrowing the sums of its lanes, and then `vbytes_unzip`, gives the bytes' first order again. `zipped_byte`
 * is the byte that stands at some place before that unzipping, and `zipped_place` is where in its lanes the
 * byte from vector 0, 1 or 2 lies.
 *
 * The rest is for in-order cores. Loads stay where they are written, singly or in pairs. A Cortex-A55 is slow
 * at a pair unless other work follows it. */
#pragma once
#include "vec/bytes.h"

#if defined(HAS_DOT)
INLINE size_t zipped_byte(size_t place) { return place % 8 * 2 + place / 8; }
INLINE size_t zipped_place(size_t byte, size_t vector) { return vector == 2 ? 2 + byte % 2 : vector; }

INLINE vbytes vbytes_unzip(vbytes x) {
    return vqtbl1q_s8(x, (uint8x16_t){0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15});
}

INLINE void keep_sums_in_step(vsum sum[4]) { keep_in_step(sum); }
INLINE vdot vdot_load_single(const vdot *from) { return (vdot)vf32_load_here(from); }
INLINE vsum vsum_load_single(const vsum *from) { return (vsum)vf32_load_here(from); }

/* The new sums take the registers of the old ones. */
INLINE void vsum_reload_pair(const vsum *from, vsum *to) {
    vsum a = to[0], b = to[1];
    __asm__ volatile("ldp %q0, %q1, %2" : "+w"(a), "+w"(b) : "Q"(*(const int32x4x2_t *)from));
    to[0] = a, to[1] = b;
}
#else
INLINE size_t zipped_byte(size_t place) { return place; }
INLINE size_t zipped_place(UNUSED size_t byte, size_t vector) { return vector; }
INLINE vbytes vbytes_unzip(vbytes x) { return x; }
INLINE void keep_sums_in_step(UNUSED vsum sum[4]) {}
INLINE vdot vdot_load_single(const vdot *from) { return *from; }
INLINE vsum vsum_load_single(const vsum *from) { return *from; }
INLINE void vsum_reload_pair(const vsum *from, vsum *to) { to[0] = from[0], to[1] = from[1]; }
#endif
