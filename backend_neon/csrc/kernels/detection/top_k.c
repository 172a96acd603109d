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

INLINE void top_of_line(const context *run, const top_k_params *p, size_t item, item_type type,
                        size_t inner) {
    const size_t bytes = type == ITEM_INT8 || type == ITEM_UINT8 ? 1 : 4;
    const size_t outer = item / inner, col = item % inner;
    const char *x = (const char *)address_of(run, p->x) + (outer * p->length * inner + col) * bytes;
    char *values = address_of(run, p->values);
    int64_t *indices = address_of(run, p->indices);
    heap best = best_of((line){x, type, inner, p->largest ? 0 : UINT32_MAX}, p->length, p->k, run->scratch);
    while (best.count) {
        const size_t index = index_of(~pop_greatest(&best));
        const size_t to = (outer * p->k + best.count) * inner + col;
        memcpy(values + to * bytes, x + index * inner * bytes, bytes);
        if (indices) indices[to] = (int64_t)index;
    }
}

EXPORT_SIZE(top_k_scratch_bytes, top_k_params) { return p->k * sizeof(rank); }

KERNEL(top_k, top_k_params) {
    for (size_t item = begin; item < end; item++) {
        /* The compiler makes vector code where the type and the stride are constants. */
        if (p->inner == 1 && p->type == ITEM_FLOAT32)
            top_of_line(run, p, item, ITEM_FLOAT32, 1);
        else
            top_of_line(run, p, item, p->type, p->inner);
    }
}
