/* Integer arithmetic that wraps or saturates: as stages of an image pipeline, and as a kernel with
 * broadcasting.
 *
 * Each loop stays in the narrowest type that it can, which lets the compiler use whole vectors of it. */
#include "kernels/elementwise/integers_params.h"
#include "kernels/views.h"
#include "kernels/vision/stage.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* For each type: its tag, itself, a type that holds the product of two, and its range. */
#define EACH_INTEGER(DO)                                                                                     \
    DO(ITEM_UINT8, uint8_t, uint16_t, 0, UINT8_MAX)                                                          \
    DO(ITEM_INT8, int8_t, int16_t, INT8_MIN, INT8_MAX)                                                       \
    DO(ITEM_UINT16, uint16_t, uint32_t, 0, UINT16_MAX)                                                       \
    DO(ITEM_INT16, int16_t, int32_t, INT16_MIN, INT16_MAX)                                                   \
    DO(ITEM_INT32, int32_t, int64_t, INT32_MIN, INT32_MAX)

#define EACH_PAIR(T, result)                                                                                 \
    do {                                                                                                     \
        for (size_t i = 0; i < count; i++) {                                                                 \
            const T a = first[i], b = second[i];                                                             \
            out[i] = (T)(result);                                                                            \
        }                                                                                                    \
        return;                                                                                              \
    } while (0)

#define DEFINE_COMBINE(tag, T, WIDE, LOW, HIGH)                                                              \
    INLINE T min_##T(T a, T b) { return MIN(a, b); }                                                         \
    INLINE T max_##T(T a, T b) { return MAX(a, b); }                                                         \
    INLINE T narrow_##T(WIDE x) {                                                                            \
        const WIDE low = LOW, high = HIGH, raised = MAX(x, low);                                             \
        return (T)MIN(raised, high);                                                                         \
    }                                                                                                        \
    /* Sums saturate by first clamping b so that they cannot overflow. */                                    \
    INLINE T add_##T(T a, T b) {                                                                             \
        return a + min_##T(LOW ? max_##T(b, LOW - min_##T(a, 0)) : b, HIGH - max_##T(a, 0));                 \
    }                                                                                                        \
    INLINE T sub_##T(T a, T b) {                                                                             \
        if (!LOW) return a - min_##T(a, b);                                                                  \
        return a - min_##T(max_##T(b, max_##T(a, -1) - HIGH), min_##T(a, -1) - LOW);                         \
    }                                                                                                        \
    static void combine_##T(integer_params p, const T *first, const T *second, T *restrict out,              \
                            size_t count) {                                                                  \
        switch (p.operation) {                                                                               \
        case INTEGER_ADD:                                                                                    \
            if (p.saturates) EACH_PAIR(T, add_##T(a, b));                                                    \
            EACH_PAIR(T, (uint32_t)a + (uint32_t)b);                                                         \
        case INTEGER_SUB:                                                                                    \
            if (p.saturates) EACH_PAIR(T, sub_##T(a, b));                                                    \
            EACH_PAIR(T, (uint32_t)a - (uint32_t)b);                                                         \
        case INTEGER_MUL:                                                                                    \
            if (p.saturates) EACH_PAIR(T, narrow_##T((WIDE)a *(WIDE)b));                                     \
            EACH_PAIR(T, (uint32_t)a *(uint32_t)b);                                                          \
        case INTEGER_MIN:                                                                                    \
            EACH_PAIR(T, min_##T(a, b));                                                                     \
        case INTEGER_MAX:                                                                                    \
            EACH_PAIR(T, max_##T(a, b));                                                                     \
        case INTEGER_ABS_DIFF:                                                                               \
            EACH_PAIR(T, sub_##T(max_##T(a, b), min_##T(a, b)));                                             \
        }                                                                                                    \
    }
EACH_INTEGER(DEFINE_COMBINE)

/* Saturating sums and differences of bytes take one instruction, which the compiler does not find. This does
 * the whole vectors, and returns how many bytes that is. */
INLINE size_t saturate_bytes(const uint8_t *a, const uint8_t *b, uint8_t *out, size_t count, bool adds) {
    size_t i = 0;
    for (; i + PIXELS <= count; i += PIXELS) {
        const vu8 x = vu8_load(a + i), y = vu8_load(b + i);
        vu8_store(out + i, adds ? ~vu8_sub_sat(~x, y) : vu8_sub_sat(x, y));
    }
    return i;
}

static void combine(integer_params p, const void *a, const void *b, void *out, size_t count) {
    if (p.type == ITEM_UINT8 && p.saturates && (p.operation == INTEGER_ADD || p.operation == INTEGER_SUB)) {
        const size_t done = saturate_bytes(a, b, out, count, p.operation == INTEGER_ADD);
        combine_uint8_t(p, (const uint8_t *)a + done, (const uint8_t *)b + done, (uint8_t *)out + done,
                        count - done);
        return;
    }
#define CASE(tag, T, ...)                                                                                    \
    if (p.type == tag) combine_##T(p, a, b, out, count);
    EACH_INTEGER(CASE)
#undef CASE
}

INLINE int32_t integer_at(const void *in, size_t i, item_type type) {
#define CASE(tag, T, ...)                                                                                    \
    if (type == tag) return ((const T *)in)[i];
    EACH_INTEGER(CASE)
#undef CASE
    return 0;
}

INLINE void convert_from(item_type source, integer_params p, const void *in, void *restrict out,
                         size_t count) {
#define CASE(tag, T, WIDE, LOW, HIGH)                                                                        \
    if (p.type == tag && p.saturates)                                                                        \
        for (size_t i = 0; i < count; i++)                                                                   \
            ((T *)out)[i] = (T)min_int32_t(max_int32_t(integer_at(in, i, source), LOW), HIGH);               \
    else if (p.type == tag)                                                                                  \
        for (size_t i = 0; i < count; i++) ((T *)out)[i] = (T)integer_at(in, i, source);
    EACH_INTEGER(CASE)
#undef CASE
}

static void convert(integer_params p, const void *in, void *out, size_t count) {
#define CASE(tag, ...)                                                                                       \
    if (p.source == tag) convert_from(tag, p, in, out, count);
    EACH_INTEGER(CASE)
#undef CASE
}

STAGE(combine_integers, integer_params) {
    for (size_t y = 0; y < t.rows; y++)
        combine(*p, in_row(t, 0, y), in_row(t, 1, y), out_row(t, y), t.columns);
}

STAGE(convert_integers, integer_params) {
    for (size_t y = 0; y < t.rows; y++) convert(*p, in_row(t, 0, y), out_row(t, y), t.columns);
}

INLINE size_t item_bytes(item_type type) { return type <= ITEM_UINT8 ? 1 : type <= ITEM_UINT16 ? 2 : 4; }

/* Repeats the first `have` bytes up to `want`. */
INLINE void repeat(char *bytes, size_t have, size_t want) {
    for (; have < want; have *= 2) memcpy(bytes + have, bytes, min_size(have, want - have));
}

/* A block of one input, dense and in the result's type: where it lies if it is so already, or in `buffer`. */
static const void *fetch(const context *run, const integer_arithmetic_params *p, size_t input, size_t row,
                         size_t rows, size_t col, size_t cols, char *buffer) {
    const view *x = &p->inputs[input];
    integer_params conversion = p->formula;
    conversion.source = p->input_types[input];
    const size_t from_bytes = item_bytes(conversion.source), to_bytes = item_bytes(conversion.type);
    const char *first = view_at(run, x, row, col, from_bytes);
    if (x->col_stride && (rows == 1 || row_stride(x) == (ptrdiff_t)cols)) {
        if (conversion.source == conversion.type) return first;
        convert(conversion, first, buffer, rows * cols);
        return buffer;
    }
    const size_t distinct = row_stride(x) ? rows : 1, row_bytes = cols * to_bytes;
    for (size_t r = 0; r < distinct; r++) {
        convert(conversion, first + (ptrdiff_t)(r * from_bytes) * row_stride(x), buffer + r * row_bytes,
                x->col_stride ? cols : 1);
        if (!x->col_stride) repeat(buffer + r * row_bytes, to_bytes, row_bytes);
    }
    repeat(buffer, distinct * row_bytes, rows * row_bytes);
    return buffer;
}

KERNEL(integer_arithmetic, integer_arithmetic_params) {
    _Alignas(64) char buffers[2][INTEGER_BLOCK * sizeof(int32_t)];
    const size_t to_bytes = item_bytes(p->formula.type);
    for (size_t item = begin; item < end; item++) {
        const grid_block part = grid_block_at(&p->grid, item);
        for (size_t row = part.top, rows; row < part.bottom; row += rows) {
            rows = even_rows(&p->inputs[0], row, even_rows(&p->inputs[1], row, part.bottom - row));
            const char *a = fetch(run, p, 0, row, rows, part.col, part.cols, buffers[0]);
            const char *b = fetch(run, p, 1, row, rows, part.col, part.cols, buffers[1]);
            combine(p->formula, a, b, view_at(run, &p->y, row, part.col, to_bytes), rows * part.cols);
        }
    }
}
