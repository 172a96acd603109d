/* One vector of PIXELS bytes, and the wider sums of its lanes. C's operators work on all of these types.
 *
 * `sum16` and `sum32` hold a lane for each byte, in an order that only the instruction set's header knows.
 * Loads and stores need no alignment. Each header defines:
 *
 *   vu8_min, vu8_max, vu8_sub_sat, vi16_max, vu16_min, vi16_add_sat    lane by lane
 *   vi16_mul_round(a, b)         (a * b + 2^14) >> 15
 *   vu16_mul_high, vu32_mul_high the upper half of the product
 *   vi32_pair_sums(a, b)         a[2i] * b[2i] + a[2i+1] * b[2i+1]
 *   vi16_load_bytes(from)        PIXELS / 2 bytes, widened
 *   vu8_from_quarters(q)         the lanes of four vectors in order; they must be from 0 to 255
 *   vu8_shuffle(x, pattern)      within each 16 bytes, x[pattern[i]], or 0 where the pattern is ZEROED
 *   shuffle_16(to, from, pattern)    the same for just 16 bytes of memory
 *   vi16_pack_blocks(a, b)       in each 16 bytes, a's four lanes and then b's, saturating
 *   vi16_store_bytes(to, x)      PIXELS / 2 bytes; the lanes must be from 0 to 255
 *   sum16_widen(x), sum16_doubled(x)     x's bytes; or x's 16-bit lanes, each for two neighbouring bytes
 *   sum16_add_pair(s, a, b, w)   s + (a - PIXEL_BIAS) * w0 + (b - PIXEL_BIAS) * w1, modulo 2^16. `w` holds
 *                                the signed bytes w0, w1, w0, w1, whose sum and each of which is within 127
 *   sum32_add_pair(s, a, b, w)   s + a * w0 + b * w1, with all four signed 16-bit numbers
 *   sum16_narrow                 to unsigned bytes, saturating
 *   sum16_store, sum32_store     in the order of the bytes
 *   vu8_load_channels, vu8_store_channels    2 (loads only), 3 or 4 interleaved channels of PIXELS pixels */
#pragma once
#include "kernel.h"

#if defined(ISA_AVX512)
#define PIXELS 64
#elif defined(ISA_AVX2)
#define PIXELS 32
#else
#define PIXELS 16
#endif

typedef uint8_t vu8 __attribute__((vector_size(PIXELS)));
typedef int16_t vi16 __attribute__((vector_size(PIXELS)));
typedef uint16_t vu16 __attribute__((vector_size(PIXELS)));
typedef int32_t vi32 __attribute__((vector_size(PIXELS)));
typedef uint32_t vu32 __attribute__((vector_size(PIXELS)));

typedef struct {
    vi16 half[2];
} sum16;

typedef struct {
    vi32 quarter[4];
} sum32;

enum { ZEROED = 0x80 };

INLINE vu8 vu8_load(const void *from) {
    vu8 x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE void vu8_store(void *to, vu8 x) { memcpy(to, &x, sizeof x); }
INLINE vu8 vu8_splat(uint8_t x) { return (vu8){0} + x; }
INLINE vi16 vi16_splat(int x) { return (vi16){0} + (int16_t)x; }
INLINE vi32 vi32_splat(int32_t x) { return (vi32){0} + x; }
INLINE sum16 sum16_splat(int x) { return (sum16){{vi16_splat(x), vi16_splat(x)}}; }
INLINE sum32 sum32_splat(int32_t x) {
    return (sum32){{vi32_splat(x), vi32_splat(x), vi32_splat(x), vi32_splat(x)}};
}

INLINE vi16 vi16_pack_blocks(vi32 a, vi32 b);
INLINE sum16 sum32_narrow(sum32 s) {
    return (sum16){
        {vi16_pack_blocks(s.quarter[0], s.quarter[1]), vi16_pack_blocks(s.quarter[2], s.quarter[3])}};
}

#if defined(ISA_AVX512) || defined(ISA_AVX2)
#include "vec/pixels_x86.h"
#elif defined(ISA_NEON)
#include "vec/pixels_neon.h"
#else
#include "vec/pixels_scalar.h"
#endif
