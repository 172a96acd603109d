/* Canny's hysteresis. It spreads from the strong peaks through the others, on rows of bits, a word at a time.
 */
#include "kernels/vision/bit_rows.h"
#include "kernels/vision/bit_rows_params.h"
#include "kernels/vision/stage.h"

/* A peak is at first `unreached`, or `fresh` if it is strong. It is fresh until its neighbours are reached.
 * Both arrays have a `margin` of zeros before and after the image, so every word has eight neighbours. */
typedef struct {
    uint64_t *unreached, *fresh;
    size_t *stack, stacked; /* The words before `scanned` that have fresh bits. None is there twice. */
    size_t scanned;
} search;

INLINE size_t margin(const bit_rows_params *p) { return words_in_row(p->width) + 1; }
INLINE size_t padded_words(const bit_rows_params *p) {
    return p->height * words_in_row(p->width) + 2 * margin(p);
}

/* The search's arrays, in the order above. */
EXPORT_SIZE(image_spread_edges_bytes, bit_rows_params) {
    return padded_words(p) * (2 * sizeof(uint64_t) + sizeof(size_t));
}

INLINE uint64_t widened(uint64_t bits) { return bits << 1 | bits | bits >> 1; }

INLINE void reach(search *s, size_t word, uint64_t touched) {
    const uint64_t reached = s->unreached[word] & touched;
    if (!reached) return;
    if (word <= s->scanned && !s->fresh[word]) s->stack[s->stacked++] = word;
    s->unreached[word] ^= reached;
    s->fresh[word] |= reached;
}

INLINE void spread_from(search *s, size_t word, size_t pitch) {
    uint64_t bits = s->fresh[word];
    for (uint64_t beside; (beside = widened(bits) & s->unreached[word] & ~bits);) bits |= beside;
    s->unreached[word] &= ~bits;
    s->fresh[word] = 0;
    reach(s, word - pitch, widened(bits));
    reach(s, word + pitch, widened(bits));
    if (bits << 63)
        UNROLLED_FOR(row, 3) reach(s, word - pitch - 1 + row * pitch, bits << 63);
    if (bits >> 63)
        UNROLLED_FOR(row, 3) reach(s, word - pitch + 1 + row * pitch, bits >> 63);
}

/* The inputs are the bits of all peaks, and of the strong ones. The output is the search's arrays. */
STAGE(spread_edges, bit_rows_params) {
    const uint64_t *peaks = in_row(t, 0, 0), *strong = in_row(t, 1, 0);
    const size_t words = padded_words(p), first = margin(p), end = words - first,
                 pitch = words_in_row(p->width);
    uint64_t *room = out_row(t, 0);
    search s = {.unreached = room, .fresh = room + words, .stack = (size_t *)(room + 2 * words)};
    for (size_t i = 0; i < first; i++) s.unreached[i] = s.unreached[end + i] = 0;
    for (size_t i = 0; i < end - first; i++) {
        s.unreached[first + i] = peaks[i] & ~strong[i];
        s.fresh[first + i] = strong[i];
    }
    for (s.scanned = first; s.scanned < end; s.scanned++) {
        if (s.fresh[s.scanned]) s.stack[s.stacked++] = s.scanned;
        while (s.stacked) spread_from(&s, s.stack[--s.stacked], pitch);
    }
}

/* The inputs are the bits of all peaks, and the finished search. */
STAGE(paint_edges, bit_rows_params) {
    const size_t width = p->width, first = t.y * words_in_row(width);
    const uint64_t *peaks = in_row(t, 0, t.y), *unreached = (const uint64_t *)t.in[1] + margin(p) + first;
    for (size_t y = 0; y < t.rows; y++) {
        uint8_t *out = out_row(t, y);
        for (size_t x = 0; x <= width; x += WORD_PIXELS)
            write_bits(out + x, width - x, *peaks++ & ~*unreached++);
    }
}
