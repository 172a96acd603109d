/* Kernels that walk along each line one element at a time: arg-max, and sums and reductions of integers.
 * An item of work is a line. */
#include "kernel.h"
#include "kernels/reduce/reduce_params.h"

typedef struct {
    ptrdiff_t first, step; /* In items, and in the direction of the walk. */
} line;

INLINE line line_of(const reduce_params *p, size_t item) {
    const size_t start =
        p->inner == 1 ? item * p->length : item / p->inner * p->inner * p->length + item % p->inner;
    if (!p->reverse) return (line){(ptrdiff_t)start, (ptrdiff_t)p->inner};
    return (line){(ptrdiff_t)(start + (p->length - 1) * p->inner), -(ptrdiff_t)p->inner};
}

INLINE int64_t integer_at(item_type type, const void *x, ptrdiff_t at) {
    switch (type) {
    case ITEM_INT8:
        return ((const int8_t *)x)[at];
    case ITEM_INT32:
        return ((const int32_t *)x)[at];
    case ITEM_INT64:
        return ((const int64_t *)x)[at];
    default:
        return ((const uint8_t *)x)[at];
    }
}

/* A sort key, which is largest for NaN and then for the largest element. If `flip` is all ones, it is largest
 * for NaN and then for the smallest. */
INLINE int64_t key_at(item_type type, const void *x, ptrdiff_t at, int64_t flip) {
    if (type != ITEM_FLOAT32) return integer_at(type, x, at) ^ flip;
    const int32_t bits = ((const int32_t *)x)[at], size = bits & INT32_MAX;
    return size > 0x7f800000 ? INT64_MAX : (bits < 0 ? -size : size) ^ flip;
}

INLINE void find_extremes(item_type type, const void *x, int64_t *y, reduce_params p, size_t begin,
                          size_t end) {
    const int64_t flip = p.reduction == REDUCE_MIN ? -1 : 0;
    for (size_t item = begin; item < end; item++) {
        const line walk = line_of(&p, item);
        int64_t best = key_at(type, x, walk.first, flip), found = 0;
        for (ptrdiff_t i = 1; i < (ptrdiff_t)p.length; i++) {
            const int64_t key = key_at(type, x, walk.first + i * walk.step, flip);
            found = key > best ? i : found;
            best = key > best ? key : best;
        }
        y[item] = p.reverse ? (int64_t)p.length - 1 - found : found;
    }
}

KERNEL(arg_extreme, reduce_params) {
    const void *x = address_of(run, p->x);
    int64_t *y = address_of(run, p->y);
    static const item_type TYPES[] = {ITEM_FLOAT32, ITEM_INT8, ITEM_UINT8, ITEM_INT32, ITEM_INT64};
    UNROLLED_FOR(i, 5)
        if (p->type == TYPES[i]) find_extremes(TYPES[i], x, y, *p, begin, end);
}

INLINE int64_t combine_integers(reduction kind, int64_t a, int64_t b) {
    if (kind == REDUCE_SUM) return (int64_t)((uint64_t)a + (uint64_t)b);
    if (kind == REDUCE_PRODUCT) return (int64_t)((uint64_t)a * (uint64_t)b);
    return (kind == REDUCE_MIN) == (a < b) ? a : b;
}

KERNEL(reduce_integers, reduce_params) {
    const void *x = address_of(run, p->x);
    for (size_t item = begin; item < end; item++) {
        const line walk = line_of(p, item);
        int64_t total = p->length ? integer_at(p->type, x, walk.first) : p->identity;
        for (ptrdiff_t i = 1; i < (ptrdiff_t)p->length; i++)
            total = combine_integers(p->reduction, total, integer_at(p->type, x, walk.first + i * walk.step));
        if (p->type == ITEM_BOOL) total = total != 0;
        memcpy((char *)address_of(run, p->y) + item * p->item_bytes, &total,
               p->item_bytes); /* Little-endian. */
    }
}

/* For int32 and int64. y may be x. */
KERNEL(running_sum, reduce_params) {
    const void *x = address_of(run, p->x);
    void *y = address_of(run, p->y);
    for (size_t item = begin; item < end; item++) {
        const line walk = line_of(p, item);
        int64_t whole = 0;
        for (ptrdiff_t i = 0, at = walk.first; i < (ptrdiff_t)p->length; i++, at += walk.step) {
            const int64_t before = whole;
            whole = combine_integers(REDUCE_SUM, whole, integer_at(p->type, x, at));
            if (p->type == ITEM_INT32)
                ((int32_t *)y)[at] = (int32_t)(p->exclusive ? before : whole);
            else
                ((int64_t *)y)[at] = p->exclusive ? before : whole;
        }
    }
}
