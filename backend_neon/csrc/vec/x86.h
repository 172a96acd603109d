/* Integer vectors of AVX2 and AVX-512, for bytes_x86.h and pixels_x86.h. A block is 16 bytes of one. */
#pragma once
#include <immintrin.h>

INLINE __m128i load_block(const void *from) { return _mm_loadu_si128(from); }

/* Packing four vectors into one interleaves their blocks. `order_quarters` puts them one after another. */
#if defined(ISA_AVX512)
typedef __m512i raw;
#define X86(name) _mm512_##name
INLINE raw repeat_block(const void *from) { return _mm512_broadcast_i32x4(load_block(from)); }
INLINE raw order_quarters(raw x) {
    const raw order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    return _mm512_permutexvar_epi32(order, x);
}
#else
typedef __m256i raw;
#define X86(name) _mm256_##name
INLINE raw repeat_block(const void *from) { return _mm256_broadcastsi128_si256(load_block(from)); }
INLINE raw order_quarters(raw x) {
    return _mm256_permutevar8x32_epi32(x, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}
#endif
