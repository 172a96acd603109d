/* TopK. A heap holds the best items so far, and a block that has none better is skipped with vectors. */
#include "kernels/detection/ranks.h"
#include "kernels/detection/top_k_params.h"

enum { BLOCK = 32 };

typedef struct {
    const void *x;
    item_type type;
    size_t stride;
    uint32_t flip; /* All ones if the smallest item is the best. */
} line;

INLINE uint32_t key_at(line items, size_t index) {
    const size_t at = index * items.stride;
    switch (items.type) {
    case ITEM_FLOAT32:
        return float_key(((const float *)items.x)[at]) ^ items.flip;
    case ITEM_INT32:
        return ((const uint32_t *)items.x)[at] ^ 0x80000000u ^ items.flip;
    case ITEM_INT8:
        return ((const uint8_t *)items.x)[at] ^ 0x80u ^ items.flip;
    default:
        return ((const uint8_t *)items.x)[at] ^ items.flip;
    }
}

INLINE uint32_t greatest_key(line items, size_t first) {
    uint32_t greatest = 0;
    for (size_t i = 0; i < BLOCK; i++) {
        const uint32_t key = key_at(items, first + i);
        greatest = key > greatest ? key : greatest;
    }
    return greatest;
}

/* The heap holds the complements of ranks, so that its first item is the worst. */
INLINE heap best_of(line items, size_t length, size_t k, rank *room) {
    for (size_t i = 0; i < k; i++) room[i] = ~rank_of(key_at(items, i), i);
    const heap best = make_heap(room, k);
    for (size_t first = k; first < length; first += BLOCK) {
        const size_t end = min_size(first + BLOCK, length);
        if (end - first == BLOCK && ~rank_of(greatest_key(items, first), first) > best.items[0]) continue;
        for (size_t i = first; i < end; i++) {
            const rank item = ~rank_of(key_at(items, i), i);
            if (item < best.items[0]) sift_down(best, 0, item);
        }
    }
    return best;
}

/* Leaves the heap's items in rising order. Radix sort needs as much room again, and pays only for many. */
static void sort_heap(heap h) {
    enum { MIN_RADIX_ITEMS = 256 };
    if (h.count < MIN_RADIX_ITEMS) {
        while (h.count) {
            const rank greatest = pop_greatest(&h);
            h.items[h.count] = greatest;
        }
        return;
    }
    rank *from = h.items, *to = h.items + h.count, varying = 0;
    for (size_t i = 0; i < h.count; i++) varying |= from[i] ^ from[0];
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if (!(uint8_t)(varying >> shift)) continue;
        size_t starts[257] = {0};
        for (size_t i = 0; i < h.count; i++) starts[(uint8_t)(from[i] >> shift) + 1]++;
        for (size_t digit = 1; digit < 256; digit++) starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < h.count; i++) to[starts[(uint8_t)(from[i] >> shift)]++] = from[i];
        rank *sorted = to;
        to = from, from = sorted;
    }
    memmove(h.items, from, h.count * sizeof(rank));
}

/* A key that falls as a 64-bit item gets better. */
INLINE uint64_t wide_key_at(line items, size_t index) {
    const uint64_t sign = 1ull << 63, infinity = 0x7ffull << 52, flip = items.flip ? 0 : UINT64_MAX;
    const uint64_t bits = ((const uint64_t *)items.x)[index * items.stride], size = bits & ~sign;
    if (items.type == ITEM_INT64) return bits ^ sign ^ flip;
    const uint64_t if_negative = -(bits >> 63); /* A mask, as a branch on the sign would be a coin toss. */
    return (size > infinity ? UINT64_MAX : sign + (size ^ if_negative) - if_negative) ^ flip;
}

/* The first index from `first` on whose key is at most `bound`, or `length`. */
INLINE size_t next_within(line items, size_t first, size_t length, uint64_t bound) {
    for (size_t count = 0; first + BLOCK <= length && wide_key_at(items, first) > bound; first += BLOCK) {
        for (size_t i = 0; i < BLOCK; i++) count += wide_key_at(items, first + i) <= bound;
        if (count) break;
    }
    while (first < length && wide_key_at(items, first) > bound) first++;
    return first;
}

/* Such keys leave no room for an index in a rank. So the best keys are found first, and a second pass gives
 * each to the earliest item that has it. Returns ranks like those of a sorted `best_of`. */
INLINE const rank *best_of_wide(line items, size_t length, size_t k, rank *keys) {
    for (size_t i = 0; i < k; i++) keys[i] = wide_key_at(items, i);
    const heap best = make_heap(keys, k);
    for (size_t i = k; (i = next_within(items, i, length, keys[0])) < length; i++)
        sift_down(best, 0, wide_key_at(items, i));
    sort_heap(best);

    const rank unclaimed = UINT64_MAX, worst = keys[k - 1];
    rank *found = memset(keys + k, 0xff, k * sizeof(rank));
    for (size_t i = 0; (i = next_within(items, i, length, worst)) < length; i++) {
        const uint64_t key = wide_key_at(items, i);
        size_t low = 0;
        for (size_t high = k; low < high;) {
            const size_t middle = (low + high) / 2;
            if (keys[middle] < key || (keys[middle] == key && found[middle] != unclaimed))
                low = middle + 1;
            else
                high = middle;
        }
        if (low < k) found[low] = i;
    }
    return found;
}

INLINE void top_of_line(const context *run, const top_k_params *p, size_t item, item_type type,
                        size_t inner) {
    const bool is_wide = type == ITEM_INT64 || type == ITEM_FLOAT64;
    const size_t bytes = is_wide ? 8 : type == ITEM_INT8 || type == ITEM_UINT8 ? 1 : 4;
    const size_t outer = item / inner, col = item % inner;
    const char *x = (const char *)address_of(run, p->x) + (outer * p->length * inner + col) * bytes;
    char *values = address_of(run, p->values);
    int64_t *indices = address_of(run, p->indices);
    const line items = {x, type, inner, p->largest ? 0 : UINT32_MAX};
    const rank *best = run->scratch;
    if (is_wide)
        best = best_of_wide(items, p->length, p->k, run->scratch);
    else
        sort_heap(best_of(items, p->length, p->k, run->scratch));
    for (size_t i = 0; i < p->k; i++) {
        const size_t index = index_of(~best[i]), to = (outer * p->k + i) * inner + col;
        memcpy(values + to * bytes, x + index * inner * bytes, bytes);
        if (indices) indices[to] = (int64_t)index;
    }
}

EXPORT_SIZE(top_k_scratch_bytes, top_k_params) { return 2 * p->k * sizeof(rank); }

KERNEL(top_k, top_k_params) {
    for (size_t item = begin; item < end; item++) {
        /* The compiler makes vector code where the type and the stride are constants. */
        if (p->inner == 1 && p->type == ITEM_FLOAT32)
            top_of_line(run, p, item, ITEM_FLOAT32, 1);
        else if (p->inner == 1 && p->type == ITEM_INT64)
            top_of_line(run, p, item, ITEM_INT64, 1);
        else if (p->inner == 1 && p->type == ITEM_FLOAT64)
            top_of_line(run, p, item, ITEM_FLOAT64, 1);
        else
            top_of_line(run, p, item, p->type, p->inner);
    }
}
