/* Casts, comparisons, logic, selection and integer arithmetic: what masks and indices are made with. */
#include "kernels/elementwise/convert.h"
#include "kernels/views.h"

typedef union {
    float floats[TYPED_CHUNK];
    int64_t ints[TYPED_CHUNK];
    uint8_t flags[TYPED_CHUNK];
} chunk;

typedef void (*chunk_function)(const chunk *restrict inputs, chunk *restrict y, size_t count);

/* Python finds these by the name of the operator's class. `a`, `b` and `c` are the operands. */
#define FUNCTION(name, type, field, result)                                                                  \
    EXPORT void ISA(lw_##name)(const chunk *restrict inputs, chunk *restrict y, size_t count) {              \
        for (size_t i = 0; i < count; i++) {                                                                 \
            UNUSED const type a = inputs[0].field[i], b = inputs[1].field[i], c = inputs[2].field[i];        \
            y->field[i] = result;                                                                            \
        }                                                                                                    \
    }
#define ON_FLOATS(name, result) FUNCTION(float_##name, float, floats, result)
#define ON_INTS(name, result) FUNCTION(int_##name, int64_t, ints, result)
#define ON_FLAGS(name, result) FUNCTION(flag_##name, uint8_t, flags, result)
#define ON_BOTH(name, result) ON_FLOATS(name, result) ON_INTS(name, result)
#define WRAPPED(a, operator, b) (int64_t)((uint64_t)(a) operator(uint64_t)(b))

INLINE int64_t truncated_remainder(int64_t a, int64_t b) { return b == 0 || b == -1 ? 0 : a % b; }

INLINE int64_t floored_remainder(int64_t a, int64_t b) {
    const int64_t rest = truncated_remainder(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

ON_BOTH(Equal, a == b)
ON_BOTH(Less, a < b)
ON_BOTH(LessOrEqual, a <= b)
ON_BOTH(Greater, a > b)
ON_BOTH(GreaterOrEqual, a >= b)
ON_BOTH(Where, a != 0 ? b : c)
ON_FLOATS(IsNaN, a != a)
ON_FLAGS(And, (a != 0) & (b != 0))
ON_FLAGS(Or, (a | b) != 0)
ON_FLAGS(Xor, (a != 0) != (b != 0))
ON_FLAGS(Not, !a)
ON_INTS(BitwiseAnd, a &b)
ON_INTS(BitwiseOr, a | b)
ON_INTS(BitwiseXor, a ^ b)
ON_INTS(BitwiseNot, ~a)
ON_INTS(Add, WRAPPED(a, +, b))
ON_INTS(Sub, WRAPPED(a, -, b))
ON_INTS(Mul, WRAPPED(a, *, b))
ON_INTS(Div, b == 0 ? 0 : b == -1 ? WRAPPED(0, -, a) : a / b)
ON_INTS(Mod, floored_remainder(a, b))
ON_INTS(fmod, truncated_remainder(a, b))
ON_INTS(Identity, a)
ON_INTS(Neg, WRAPPED(0, -, a))
ON_INTS(Abs, a < 0 ? WRAPPED(0, -, a) : a)
ON_INTS(Sign, (a > 0) - (a < 0))
ON_INTS(Relu, a > 0 ? a : 0)
ON_INTS(Min, a < b ? a : b)
ON_INTS(Max, a > b ? a : b)
ON_INTS(Clip, (a > b ? a : b) < c ? (a > b ? a : b) : c)

/* `count` items of a chunk from `at` on: so many neighbours, or one that is repeated. */
INLINE void load_run(working_type work, item_type type, const void *from, bool repeats, chunk *to, size_t at,
                     size_t count) {
    const size_t distinct = repeats ? 1 : count;
    if (work == IN_FLOATS) {
        load_floats(type, from, to->floats + at, distinct);
        const float first = to->floats[at];
        for (size_t i = distinct; i < count; i++) to->floats[at + i] = first;
    } else if (work == IN_INTS) {
        load_ints(type, from, to->ints + at, distinct);
        const int64_t first = to->ints[at];
        for (size_t i = distinct; i < count; i++) to->ints[at + i] = first;
    } else if (repeats) {
        memset(to->flags + at, *(const uint8_t *)from, count);
    } else {
        memcpy(to->flags + at, from, count);
    }
}

INLINE void store_run(working_type work, item_type type, const chunk *from, size_t at, void *to,
                      size_t count) {
    if (work == IN_FLOATS)
        store_floats(type, from->floats + at, to, count);
    else if (work == IN_INTS)
        store_ints(type, from->ints + at, to, count);
    else
        memcpy(to, from->flags + at, count);
}

/* How many rows of a block, from `row` on, are one run. */
INLINE size_t rows_in_run(const view *v, grid_block part, size_t row) {
    const bool join = row_stride(v) == (v->col_stride ? (ptrdiff_t)part.cols : 0);
    return join ? even_rows(v, row, part.bottom - row) : 1;
}

static void load(const context *run, const typed_view *x, grid_block part, working_type work, chunk *to) {
    for (size_t row = part.top, rows; row < part.bottom; row += rows) {
        const void *from = view_at(run, &x->place, row, part.col, x->item_bytes);
        rows = rows_in_run(&x->place, part, row);
        load_run(work, x->type, from, !x->place.col_stride, to, (row - part.top) * part.cols,
                 rows * part.cols);
    }
}

KERNEL(typed, typed_params) {
    chunk inputs[3], result;
    for (size_t item = begin; item < end; item++) {
        const grid_block part = grid_block_at(&p->grid, item);
        for (size_t i = 0; i < p->input_count; i++) load(run, &p->inputs[i], part, p->work, &inputs[i]);
        if (p->function) ((chunk_function)p->function)(inputs, &result, (part.bottom - part.top) * part.cols);
        const chunk *done = p->function ? &result : inputs;
        for (size_t row = part.top, rows; row < part.bottom; row += rows) {
            void *y = view_at(run, &p->y.place, row, part.col, p->y.item_bytes);
            rows = rows_in_run(&p->y.place, part, row);
            store_run(p->work, p->y.type, done, (row - part.top) * part.cols, y, rows * part.cols);
        }
    }
}

KERNEL(range, range_params) {
    void *y = address_of(run, p->y);
    const uint64_t start = p->start, delta = p->delta;
    if (p->is_wide)
        for (size_t i = begin; i < end; i++) ((uint64_t *)y)[i] = start + i * delta;
    else
        for (size_t i = begin; i < end; i++) ((uint32_t *)y)[i] = (uint32_t)(start + i * delta);
}
