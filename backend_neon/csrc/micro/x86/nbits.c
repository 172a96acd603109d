/* The nbits tile for AVX2, AVX-512 and their VNNI forms. Unsigned codes multiply signed steps. */
#include "micro/generic/tile_nbits.h"

#if defined(HAS_AVX512VNNI) || defined(HAS_AVXVNNI) || defined(HAS_AVXVNNI_IN_C)
enum { HAS_DOT_PRODUCT = true };
#else
enum { HAS_DOT_PRODUCT = false };
#endif

INLINE raw splat_word(const void *from) {
    int32_t word;
    memcpy(&word, from, sizeof word);
    return X86(set1_epi32)(word);
}

INLINE raw half_of_bytes(raw bytes, size_t half) {
    return (half ? X86(srli_epi16)(bytes, 4) : bytes) & X86(set1_epi8)(15);
}

/* Without VNNI, sums have 16 bits. Those hold a group's products with codes of 4 bits. */
INLINE vsum add_products(vsum sum, raw codes, raw steps) {
    if (HAS_DOT_PRODUCT) return vsum_dot(sum, codes, steps);
    raw added = X86(add_epi16)((raw)sum, X86(maddubs_epi16)(codes, steps));
    __asm__("" : "+v"(added)); /* Without this, GCC multiplies a whole tile before it adds, and spills. */
    return (vsum)added;
}

/* One unit of depth, for some vectors of the columns. Of codes that have 8 bits, `half` picks the low or
 * the high 4, but VNNI takes all at once. */
INLINE void add_unit(const tile *t, size_t unit, size_t rows, size_t first, size_t vectors, size_t bits,
                     size_t half, vsum sums[][MAX_VECTORS]) {
    const raw *words = (const raw *)(t->codes + unit * t->unit_bytes) + first * words_in_unit(bits);
    if (rows == 1 && !half) prefetch_stream(words, words_in_unit(bits) * sizeof(raw));
    UNROLLED_FOR(quad, UNIT / 4) {
        raw codes[MAX_VECTORS];
        UNROLLED_FOR(j, vectors) {
            const raw word = (raw)vwords_load(words + j * words_in_unit(bits) + quad * bits / 8);
            codes[j] = bits == 8 && HAS_DOT_PRODUCT ? word : half_of_bytes(word, bits == 8 ? half : quad % 2);
        }
        UNROLLED_FOR(i, rows) {
            const raw steps = splat_word(t->input[i]->steps + unit * UNIT + 4 * quad);
            vsum *row = sums[i] + first;
            UNROLLED_FOR(j, vectors) row[j] = add_products(row[j], codes[j], steps);
        }
    }
}

INLINE void add_units(const tile *t, size_t rows, size_t vectors, size_t bits, size_t half,
                      vsum sums[][MAX_VECTORS]) {
    UNROLLED_FOR(unit, GROUP / UNIT) {
        if (unit && t->units == 1) break;
        if (rows > 1)
            add_unit(t, unit, rows, 0, vectors, bits, half, sums);
        else /* In the order of memory, which spreads the prefetches out. */
            UNROLLED_FOR(j, vectors) add_unit(t, unit, 1, j, 1, bits, half, sums);
    }
}

/* `add_units` in 16 bits, which are then added to the sums. */
INLINE void add_narrow_units(const tile *t, size_t rows, size_t vectors, size_t bits, size_t half,
                             vsum sums[][MAX_VECTORS]) {
    vsum narrow[GEMM_MR][MAX_VECTORS];
    UNROLLED_FOR(i, rows)
        UNROLLED_FOR(j, vectors) narrow[i][j] = (vsum){0};
    add_units(t, rows, vectors, bits, half, narrow);
    __asm__ volatile("" ::: "memory"); /* Loading the steps again for the other half beats spilling them. */
    UNROLLED_FOR(i, rows)
        UNROLLED_FOR(j, vectors)
            sums[i][j] += (vsum)X86(madd_epi16)((raw)narrow[i][j], X86(set1_epi16)(half ? 16 : 1));
}

INLINE void add_group(tile *t, size_t rows, size_t vectors, size_t bits) {
    vsum sums[GEMM_MR][MAX_VECTORS];
    UNROLLED_FOR(i, rows)
        UNROLLED_FOR(j, vectors) sums[i][j] = (vsum)splat_word(&t->input[i]->start);
    if (HAS_DOT_PRODUCT)
        add_units(t, rows, vectors, bits, 0, sums);
    else
        add_narrow_units(t, rows, vectors, bits, 0, sums);
    if (!HAS_DOT_PRODUCT && bits == 8) add_narrow_units(t, rows, vectors, bits, 1, sums);
    add_scaled(t, rows, vectors, sums);
}
