/* Orders items by one comparison of integers, and keeps them in a binary heap. */
#pragma once
#include "kernel.h"

/* A key in the high half, and the complement of an index in the low half. The greater rank is the better
 * item: the one with the greater key, or of two with equal keys, the earlier. */
typedef uint64_t rank;

INLINE rank rank_of(uint32_t key, size_t index) { return (rank)key << 32 | (uint32_t)~index; }
INLINE size_t index_of(rank item) { return (uint32_t)~item; }

/* A key that rises with x. Both zeros have the same one, and NaN has the greatest. */
INLINE uint32_t float_key(float x) {
    const uint32_t sign = 0x80000000u, infinity = 0x7f800000u;
    uint32_t bits;
    memcpy(&bits, &x, sizeof x);
    const uint32_t size = bits & ~sign;
    return size > infinity ? UINT32_MAX : bits & sign ? sign - size : sign + size;
}

/* Among a detector's scores, NaN is the worst. */
INLINE rank score_rank(float score, size_t index) { return rank_of(~float_key(-score), index); }

/* The greatest item is the first. */
typedef struct {
    rank *items;
    size_t count;
} heap;

/* Puts `item` in the place of the one at `at`, and moves it down to where it belongs. */
INLINE void sift_down(heap h, size_t at, rank item) {
    for (size_t child; (child = 2 * at + 1) < h.count; at = child) {
        if (child + 1 < h.count) child += h.items[child + 1] > h.items[child];
        if (h.items[child] <= item) break;
        h.items[at] = h.items[child];
    }
    h.items[at] = item;
}

INLINE heap make_heap(rank *items, size_t count) {
    const heap h = {items, count};
    for (size_t at = count / 2; at--;) sift_down(h, at, items[at]);
    return h;
}

INLINE rank pop_greatest(heap *h) {
    const rank greatest = h->items[0];
    h->count--;
    sift_down(*h, 0, h->items[h->count]);
    return greatest;
}
