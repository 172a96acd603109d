/* Vectors for quantised kernels: `vbytes` holds BYTES = 4 * LANES bytes, and `vsum` holds LANES int32s.
 *
 * A native `byte` is signed or unsigned, as the set's dot product needs. Tensors of the other sign have their
 * top bit flipped on the way in and out, which shifts every number, the zero point included, by 128.
 *
 * Kernels multiply a `factor`, from the input, by a `weight`. Sets without a dot product of bytes widen both
 * to 16 bits, so that every sum is exact. vsum_dot adds DOT products to each lane. A source that defines
 * ACC16 keeps both as bytes even so: micro/x86/acc16.h says how it stays exact.
 *
 * vbytes_widen deals bytes out to four vsums in whatever order is cheapest: in each 16 bytes, four go to
 * each vsum. vbytes_narrow takes the same order, and saturates. Where the vsums are in memory's order,
 * use vbytes_spread before the one, or vbytes_gather after the other.
 *
 * vsum_round rounds halves to even and needs x < 2^31. vsum_round_large takes any number, though it may
 * stop at 2^30, and vsum_round_any also gives 0 for NaN. */
#pragma once
#include "kernels/byte_formats_params.h"
#include "vec/vec.h"

#define BYTES (4 * LANES)

#if defined(ISA_AVX512) || defined(ISA_AVX2)
#include "vec/bytes_x86.h"
#elif defined(ISA_NEON)
#include "vec/bytes_neon.h"
#else
#include "vec/bytes_scalar.h"
#endif

INLINE vsum vsum_load(const void *from) {
    vsum x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE void vsum_store(void *to, vsum x) { memcpy(to, &x, sizeof x); }
INLINE vbytes vbytes_splat(int32_t x) { return (vbytes){0} + (byte)x; }

INLINE vbytes vbytes_load(const void *from) {
    vbytes x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE void vbytes_store(void *to, vbytes x) { memcpy(to, &x, sizeof x); }

#if !defined(ISA_AVX512)
/* Copies fewer than BYTES bytes, in pieces of constant size. */
INLINE void copy_few(void *to, const void *from, size_t count) {
    UNROLLED_FOR(i, 5) {
        const size_t piece = 16 >> i, at = count & (BYTES - 2 * piece);
        if (piece < BYTES && (count & piece)) memcpy((char *)to + at, (const char *)from + at, piece);
    }
}

INLINE vbytes vbytes_load_up_to(const void *from, size_t count) {
    if (__builtin_expect(count >= BYTES, 1)) return vbytes_load(from);
    byte part[BYTES] = {0};
    copy_few(part, from, count);
    return vbytes_load(part);
}

INLINE void vbytes_store_up_to(void *to, vbytes x, size_t count) {
    if (__builtin_expect(count >= BYTES, 1)) {
        vbytes_store(to, x);
    } else {
        byte whole[BYTES];
        vbytes_store(whole, x);
        copy_few(to, whole, count);
    }
}
#endif

/* A `byte_format` in vectors. */
typedef struct {
    vbytes low, high, flip;
    int32_t zero_point;
} vformat;

INLINE vformat vformat_of(const byte_format *format) {
    return (vformat){vbytes_splat(format->low), vbytes_splat(format->high), vbytes_splat(format->flip),
                     format->zero_point};
}

/* Quantises `steps`, which are real values divided by the scale, to native bytes. */
INLINE vbytes round_to_bytes(const vf32 steps[4], const vformat *format) {
    vsum rounded[4];
    UNROLLED_FOR(j, 4) rounded[j] = vsum_round_large(steps[j]);
    return vbytes_min(vbytes_max(vbytes_narrow(rounded, format->zero_point), format->low), format->high);
}

/* The reverse: each native byte less the zero point. */
INLINE void steps_of(vbytes x, const vformat *format, vf32 steps[4]) {
    vsum wide[4];
    vbytes_widen(x, wide);
    UNROLLED_FOR(j, 4) steps[j] = vsum_to_f32(wide[j] - format->zero_point);
}
