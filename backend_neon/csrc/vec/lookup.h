/* Looks up a vector of bytes in a table of 256. Make the table once, with `byte_table_of`, outside the loop.
 */
#pragma once
#include "vec/pixels.h"

typedef struct {
    uint8_t entries[256];
} byte_table;

#if defined(ISA_AVX2)
/* A shuffle looks among 16 entries, and gives 0 for a negative index. So in each half of the table, a byte
 * picks from every block up to its own. Blocks hold their differences, which XOR adds up again. */
INLINE byte_table byte_table_of(const uint8_t entries[256]) {
    byte_table table;
    memcpy(table.entries, entries, 256);
    UNROLLED_FOR(half, 2)
        for (size_t i = 16; i < 128; i++) table.entries[128 * half + i] ^= entries[128 * half + i - 16];
    return table;
}

INLINE vu8 vu8_look_up(const byte_table *table, vu8 x) {
    raw found = {0};
    UNROLLED_FOR(half, 2) {
        raw index = (raw)(half ? x ^ 128 : x);
        UNROLLED_FOR(block, 8) {
            found ^= X86(shuffle_epi8)(repeat_block(table->entries + 128 * half + 16 * block), index);
            index = X86(subs_epi8)(index, (raw)vu8_splat(16));
        }
    }
    return (vu8)found;
}
#else
INLINE byte_table byte_table_of(const uint8_t entries[256]) {
    byte_table table;
    memcpy(table.entries, entries, 256);
    return table;
}

#if defined(ISA_AVX512)
/* A permute picks among 64 pairs of entries, which is half of the table. The index is each lane's low byte.
 */
INLINE raw look_up_low_bytes(const byte_table *table, vu16 index) {
    raw quarters[4], halves[2];
    UNROLLED_FOR(i, 4) quarters[i] = (raw)vu8_load(table->entries + 64 * i);
    UNROLLED_FOR(i, 2)
        halves[i] = _mm512_permutex2var_epi16(quarters[2 * i], (raw)(index >> 1), quarters[2 * i + 1]);
    const __mmask32 is_high = _mm512_movepi16_mask((raw)(index << 8));
    return _mm512_srlv_epi16(_mm512_mask_blend_epi16(is_high, halves[0], halves[1]), (raw)(index << 3 & 8));
}
#endif

INLINE vu8 vu8_look_up(const byte_table *table, vu8 x) {
#if defined(ISA_AVX512)
    const vu16 even = (vu16)look_up_low_bytes(table, (vu16)x);
    const vu16 odd = (vu16)look_up_low_bytes(table, (vu16)x >> 8);
    return (vu8)((even & 0xff) | odd << 8);
#elif defined(ISA_NEON)
    vu8 found = {0};
    UNROLLED_FOR(i, 4) found = vqtbx4q_u8(found, vld1q_u8_x4(table->entries + 64 * i), x - vu8_splat(64 * i));
    return found;
#else
    return EACH_LANE(vu8, table->entries[x[i]]);
#endif
}
#endif
