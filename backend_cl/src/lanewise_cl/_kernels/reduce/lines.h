/* Statistics along lines. `x` is (outer, length, inner), with a line for each pair of outer and inner.
 * A work-group takes NEIGHBOURS lines, and SHARING work-items, a power of two, take turns along each.
 * Results go to the epilogue by their index in the dense output, as rows of one column. But where lines are
 * the rows of the output, a turn may take four LANES, and results go by their row and column.
 * Group: SHARING * NEIGHBOURS. Grid: lines * SHARING. */
#include "common.h"
#include "epilogue.h"
#include "lanes.h"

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

/* Declares `i` and `at`, the position of each of the share's turns on the line and its index in x. */
#define FOR_EACH(i, at)                                                              \
    for (uint i = share.turn * LANES, at = share.first + i * lines.inner; i < share.end; \
         i += SHARING * LANES, at += SHARING * LANES * lines.inner)
#define ELEMENTS(at) ((load_lanes(X, x + x_first + (at)) - lines.zero_point) * lines.scale)
#define FINISH_TURN(results, i, at) \
    FINISH((const float *)&(results), LANES > 1 ? share.line : (at), LANES > 1 ? (i) : 0)

INLINE float combine(int kind, float a, float b) {
    return kind == MAXIMUM ? maximum(a, b) : kind == MINIMUM ? minimum(a, b) : kind == PRODUCT ? a * b : a + b;
}

/* Combines the lanes of all the items that share a line, and gives each of them the result.
 * They are halved until few are left, which each item then reads: that costs less than more barriers. */
INLINE float across_items(int kind, lanes_t lanes, const Share share, local float *slots) {
#if LANES == 4
    float value = combine(kind, combine(kind, lanes.x, lanes.y), combine(kind, lanes.z, lanes.w));
#else
    float value = lanes;
#endif
#if SHARING > 1
    enum { FEW = SHARING < 16 ? SHARING : 16 };
    slots[share.slot] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint reach = SHARING / 2; reach >= FEW; reach /= 2) {
        if (share.turn < reach)
            slots[share.slot] = combine(kind, slots[share.slot], slots[share.slot + reach * share.slot_step]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    local const float *left = slots + (share.slot - share.turn * share.slot_step);
    value = left[0];
    UNROLLED_FOR(i, FEW - 1) value = combine(kind, value, left[(i + 1) * share.slot_step]);
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return value;
}

#define LINE_KERNEL kernel __attribute__((reqd_work_group_size(SHARING * NEIGHBOURS, 1, 1))) void
