/* bytes.h in plain C. */
#pragma once
#include <math.h>

#define DOT 1
typedef uint8_t byte;
typedef int16_t factor;
typedef int16_t weight;
typedef byte vbytes __attribute__((vector_size(BYTES)));
typedef int32_t vsum;
typedef int16_t vdot;

INLINE vbytes vbytes_min(vbytes a, vbytes b) { return b ^ ((a ^ b) & (vbytes)(a < b)); }
INLINE vbytes vbytes_max(vbytes a, vbytes b) { return b ^ ((a ^ b) & (vbytes)(a > b)); }
INLINE vf32 vsum_to_f32(vsum x) { return (float)x; }
INLINE vsum vsum_round(vf32 x) { return x == x ? (vsum)lrintf(vf32_clamp(x, -0x1p30f, 0x1p30f)) : 0; }
INLINE vsum vsum_round_large(vf32 x) { return vsum_round(x); }
INLINE vsum vsum_round_any(vf32 x) { return vsum_round(x); }

INLINE void vbytes_widen(vbytes x, vsum wide[4]) {
    UNROLLED_FOR(j, 4) wide[j] = x[j];
}

INLINE vbytes vbytes_narrow(const vsum wide[4], int32_t zero_point) {
    vbytes x;
    UNROLLED_FOR(j, 4) {
        const int32_t stored = wide[j] + zero_point;
        x[j] = (byte)(stored < 0 ? 0 : stored > 255 ? 255 : stored);
    }
    return x;
}

INLINE vbytes vbytes_gather(vbytes x) { return x; }
INLINE vbytes vbytes_spread(vbytes x) { return x; }

/* Sums wrap, as they do in vectors. */
INLINE vsum vsum_dot(vsum sum, vdot factors, vdot weights) {
    return (vsum)((uint32_t)sum + (uint32_t)(factors * weights));
}
INLINE vdot vdot_load(const weight *from) { return *from; }
INLINE vdot vdot_splat(const factor *from) { return *from; }

INLINE void vdot_zip(vbytes a, vbytes b, vbytes c, vdot out[3][4]) {
    UNROLLED_FOR(j, 4) out[0][j] = a[j], out[1][j] = b[j], out[2][j] = c[j];
}
