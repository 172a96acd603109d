/* Casts, comparisons, logic, selection and integer arithmetic: what masks and indices are made with. */
#include "kernels/elementwise/convert.h"
#include "kernels/views.h"

typedef union {
    float floats[TYPED_CHUNK];
    int64_t ints[TYPED_CHUNK];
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
ON_INTS(And, a &b)
ON_INTS(Or, a | b)
ON_INTS(Xor, a ^ b)
ON_INTS(Not, !a)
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

static void load(const typed_view *x, const void *from, bool as_floats, chunk *to, size_t count) {
    const size_t distinct = x->place.col_stride ? count : 1;
    if (as_floats) {
        load_floats(x->type, from, to->floats, distinct);
        const float first = to->floats[0];
        for (size_t i = distinct; i < count; i++) to->floats[i] = first;
    } else {
        load_ints(x->type, from, to->ints, distinct);
        const int64_t first = to->ints[0];
        for (size_t i = distinct; i < count; i++) to->ints[i] = first;
    }
}

KERNEL(typed, typed_params) {
    const size_t across = ceil_div(p->cols, TYPED_CHUNK);
    chunk inputs[3], result;
    for (size_t item = begin; item < end; item++) {
        const size_t row = item / across, col = item % across * TYPED_CHUNK,
                     count = min_size(TYPED_CHUNK, p->cols - col);
        for (size_t i = 0; i < p->input_count; i++) {
            const typed_view *x = &p->inputs[i];
            load(x, view_at(run, &x->place, row, col, x->item_bytes), p->in_floats, &inputs[i], count);
        }
        if (p->function) ((chunk_function)p->function)(inputs, &result, count);
        const chunk *done = p->function ? &result : inputs;
        void *y = view_at(run, &p->y.place, row, col, p->y.item_bytes);
        if (p->in_floats)
            store_floats(p->y.type, done->floats, y, count);
        else
            store_ints(p->y.type, done->ints, y, count);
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
