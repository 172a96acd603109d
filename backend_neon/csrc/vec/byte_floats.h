/* Between bytes and floats, with lanes in the order of the elements. Compilers vectorise that poorly.
 *
 *   vi32_load_bytes(from)   PIXELS / 4 bytes, widened
 *   vu8_narrow(quarters)    the lanes of four vectors in order, saturating */
#pragma once
#include "vec/wide_pixels.h"

enum { QUARTER = PIXELS / 4 };

#if defined(ISA_AVX512)
INLINE vi32 vi32_load_bytes(const uint8_t *from) { return (vi32)_mm512_cvtepu8_epi32(load_block(from)); }
#elif defined(ISA_AVX2)
INLINE vi32 vi32_load_bytes(const uint8_t *from) { return (vi32)_mm256_cvtepu8_epi32(_mm_loadu_si64(from)); }
#elif defined(ISA_NEON)
INLINE vi32 vi32_load_bytes(const uint8_t *from) {
    uint32_t four;
    memcpy(&four, from, sizeof four);
    return (vi32)vmovl_u16(vget_low_u16(vmovl_u8(vreinterpret_u8_u32(vdup_n_u32(four)))));
}
#else
INLINE vi32 vi32_load_bytes(const uint8_t *from) { return EACH_LANE(vi32, from[i]); }
#endif

#if defined(ISA_AVX512) || defined(ISA_AVX2)
INLINE vu8 vu8_narrow(sum32 quarters) {
    return (vu8)order_quarters((raw)sum16_narrow(sum32_narrow(quarters)));
}
#else
INLINE vu8 vu8_narrow(sum32 quarters) { return sum16_narrow(sum32_narrow(quarters)); }
#endif

INLINE floats floats_load_bytes(const uint8_t *from) {
    return __builtin_convertvector(vi32_load_bytes(from), floats);
}
