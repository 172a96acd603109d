/* Stages that make masks and apply them. They step by one element, and the compiler vectorises them. */
#include "kernels/vision/masks_params.h"
#include "kernels/vision/stage.h"

/* Writes `result` for the elements `a` and `b` of the first two inputs. */
#define EACH_PAIR(T, result)                                                                                 \
    for (size_t y = 0; y < t.rows; y++) {                                                                    \
        const T *first = in_row(t, 0, y), *second = in_row(t, 1, y);                                         \
        uint8_t *restrict out = out_row(t, y);                                                               \
        for (size_t x = 0; x < t.columns; x++) {                                                             \
            const T a = first[x], b = second[x];                                                             \
            out[x] = (uint8_t)(result);                                                                      \
        }                                                                                                    \
    }

#define COMPARE(tag, T)                                                                                      \
    if (p->type == tag && p->relation == RELATION_LESS) EACH_PAIR(T, a < b)                                  \
    if (p->type == tag && p->relation == RELATION_LESS_OR_EQUAL) EACH_PAIR(T, a <= b)                        \
    if (p->type == tag && p->relation == RELATION_EQUAL) EACH_PAIR(T, a == b)                                \
    if (p->type == tag && p->relation == RELATION_NOT_EQUAL) EACH_PAIR(T, a != b)

STAGE(compare, compare_params) {
    COMPARE(ITEM_UINT8, uint8_t);
    COMPARE(ITEM_INT8, int8_t);
    COMPARE(ITEM_UINT16, uint16_t);
    COMPARE(ITEM_INT16, int16_t);
    COMPARE(ITEM_INT32, int32_t);
    COMPARE(ITEM_FLOAT32, float);
}

/* Its elements are bytes, whatever the type. */
STAGE(logic, logic_params) {
    const uint8_t largest = p->on_bools ? 1 : 255;
#define LIMITED(x) (x < largest ? x : largest)
    if (p->logic == LOGIC_AND) EACH_PAIR(uint8_t, LIMITED(a) & LIMITED(b));
    if (p->logic == LOGIC_OR) EACH_PAIR(uint8_t, LIMITED(a) | LIMITED(b));
    if (p->logic == LOGIC_XOR) EACH_PAIR(uint8_t, LIMITED(a) ^ LIMITED(b));
#undef LIMITED
}

/* The first input has a bool for each byte of the others. */
STAGE(select, void) {
    for (size_t y = 0; y < t.rows; y++) {
        const uint8_t *mask = in_row(t, 0, y), *yes = in_row(t, 1, y), *no = in_row(t, 2, y);
        uint8_t *restrict out = out_row(t, y);
        for (size_t x = 0; x < t.columns; x++) {
            const uint8_t a = yes[x], b = no[x];
            out[x] = mask[x] ? a : b;
        }
    }
}
