/* Statistics along lines. `x` is (outer, length, inner), with a line for each pair of outer and inner.
 * A work-group takes NEIGHBOURS lines, and SHARING work-items, a power of two, take turns along each.
 * Results go to the epilogue by their index in the dense output, as rows of one column.
 * Group: SHARING * NEIGHBOURS. Grid: lines * SHARING. */
#include "common.h"
#include "epilogue.h"

enum { SUM, MEAN, PRODUCT, MAXIMUM, MINIMUM, PLAIN, CENTRED }; /* The values of KIND. */

typedef struct { /* Matches lines.py. */
    uint count, length, inner;
    float scale, zero_point, epsilon;
} Lines;

typedef struct { /* One work-item's share of a line. Items past the last line have none, but meet the barriers. */
    uint line, turn, first, end;
    int slot, slot_step; /* In local memory. */
} Share;

INLINE Share share_of(const Lines lines) {
    /* Neighbouring items read neighbouring memory: along the line if it is dense, else across lines. */
    const uint item = get_local_id(0);
    const bool along = lines.inner == 1;
    const uint line = get_group_id(0) * NEIGHBOURS + (along ? item / SHARING : item % NEIGHBOURS);
    const uint outer = line / lines.inner;
    return (Share){
        .line = line,
        .turn = along ? item % SHARING : item / NEIGHBOURS,
        .first = outer * lines.length * lines.inner + (line - outer * lines.inner),
        .end = line < lines.count ? lines.length : 0,
        .slot = item,
        .slot_step = along ? 1 : NEIGHBOURS,
    };
}

/* Declares `at`, the index of each element of the share in turn. */
#define FOR_EACH(at) \
    for (uint i = share.turn, at = share.first + i * lines.inner; i < share.end; i += SHARING, at += SHARING * lines.inner)
#define ELEMENT(at) ((load(X, x + x_first + (at)) - lines.zero_point) * lines.scale)

INLINE float combine(int kind, float a, float b) {
    return kind == MAXIMUM ? maximum(a, b) : kind == MINIMUM ? minimum(a, b) : kind == PRODUCT ? a * b : a + b;
}

/* Combines the values of all the items that share a line, and gives each of them the result. */
INLINE float across_items(int kind, float value, const Share share, local float *slots) {
#if SHARING > 1
    slots[share.slot] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint reach = SHARING / 2; reach > 0; reach /= 2) {
        if (share.turn < reach)
            slots[share.slot] = combine(kind, slots[share.slot], slots[share.slot + reach * share.slot_step]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    value = slots[share.slot - share.turn * share.slot_step];
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return value;
}

#define LINE_KERNEL kernel __attribute__((reqd_work_group_size(SHARING * NEIGHBOURS, 1, 1))) void
