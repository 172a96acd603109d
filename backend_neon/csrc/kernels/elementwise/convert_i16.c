/* Conversions to, from and between quantised integers, where one side has more than 8 bits. The loops that
 * load and store are plain, and the compiler turns them into widening and narrowing moves. */
#include "kernels/elementwise/convert_i16_params.h"
#include "vec/vec.h"

enum { CHUNK = 256 }; /* The elements that are held as floats at a time. */

/* `wide` holds any sum or difference of a `type` and its zero point. */
#define LOAD(name, type, wide)                                                                               \
    case name:                                                                                               \
        for (size_t i = 0; i < count; i++) to[i] = (float)(((const type *)from)[first + i] - (wide)zero);    \
        break

#define STORE(name, type, wide, lowest, highest)                                                             \
    case name:                                                                                               \
        for (size_t i = 0; i < count; i++) {                                                                 \
            const wide moved = (wide)from[i] + zero, raised = moved < lowest ? lowest : moved;               \
            ((type *)to)[first + i] = (type)(raised > highest ? highest : raised);                           \
        }                                                                                                    \
        break

static void load_steps(const context *run, const stored_numbers *x, size_t first, size_t count,
                       float *restrict to) {
    const void *from = address_of(run, x->data);
    const int32_t zero = x->zero_point;
    switch (x->type) {
        LOAD(ITEM_INT8, int8_t, int32_t);
        LOAD(ITEM_UINT8, uint8_t, int32_t);
        LOAD(ITEM_INT16, int16_t, int32_t);
        LOAD(ITEM_UINT16, uint16_t, int32_t);
        LOAD(ITEM_INT32, int32_t, int64_t);
    default:
        break;
    }
}

static void store_steps(const context *run, const stored_numbers *y, size_t first, size_t count,
                        const float *restrict from) {
    void *to = address_of(run, y->data);
    const int32_t zero = y->zero_point;
    switch (y->type) {
        STORE(ITEM_INT8, int8_t, int32_t, INT8_MIN, INT8_MAX);
        STORE(ITEM_UINT8, uint8_t, int32_t, 0, UINT8_MAX);
        STORE(ITEM_INT16, int16_t, int32_t, INT16_MIN, INT16_MAX);
        STORE(ITEM_UINT16, uint16_t, int32_t, 0, UINT16_MAX);
        STORE(ITEM_INT32, int32_t, int64_t, INT32_MIN, INT32_MAX);
    default:
        break;
    }
}

/* NaN becomes 0. */
INLINE vf32 whole_steps(vf32 x, vf32 low, vf32 high) {
    return vf32_clamp(vf32_select(vf32_equal(x, x), vf32_round(x), vf32_zero()), low, high);
}

KERNEL(convert_i16, convert_i16_params) {
    const bool takes_floats = p->x.type == ITEM_FLOAT32, gives_floats = p->y.type == ITEM_FLOAT32;
    const vf32 scale = vf32_splat(p->scale), low = vf32_splat(p->low), high = vf32_splat(p->high);
    float steps[CHUNK];
    for (size_t first = begin; first < end; first += CHUNK) {
        const size_t count = min_size(CHUNK, end - first);
        const float *from = takes_floats ? (const float *)address_of(run, p->x.data) + first : steps;
        float *to = gives_floats ? (float *)address_of(run, p->y.data) + first : steps;
        if (!takes_floats) load_steps(run, &p->x, first, count, steps);
        for (size_t i = 0; i < count; i += LANES) {
            const vf32 x = vf32_load_up_to(from + i, count - i), y = takes_floats ? x / scale : x * scale;
            vf32_store_up_to(to + i, gives_floats ? y : whole_steps(y, low, high), count - i);
        }
        if (!gives_floats) store_steps(run, &p->y, first, count, steps);
    }
}
