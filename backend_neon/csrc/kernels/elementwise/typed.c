/* Casts, comparisons, logic, selection and integer arithmetic: what masks and indices are made with. */
#include "kernels/elementwise/convert.h"
#include "kernels/view.h"

typedef union {
    float floats[STRIP];
    int64_t ints[STRIP];
} strip;

typedef void (*strip_function)(const strip *restrict inputs, strip *restrict y, size_t count);

/* Python finds these by name. `a`, `b` and `c` are the operands. */
#define FUNCTION(name, type, field, result)                                                                  \
    EXPORT void ISA(lw_##name)(const strip *restrict inputs, strip *restrict y, size_t count) {              \
        for (size_t i = 0; i < count; i++) {                                                                 \
            UNUSED const type a = inputs[0].field[i], b = inputs[1].field[i], c = inputs[2].field[i];        \
            y->field[i] = result;                                                                            \
        }                                                                                                    \
    }
#define ON_FLOATS(name, result) FUNCTION(float_##name, float, floats, result)
#define ON_INTS(name, result) FUNCTION(int_##name, int64_t, ints, result)
#define WRAPPED(a, operator, b) (int64_t)((uint64_t)(a) operator(uint64_t)(b))

INLINE int64_t truncated_remainder(int64_t a, int64_t b) { return b == 0 || b == -1 ? 0 : a % b; }

INLINE int64_t floored_remainder(int64_t a, int64_t b) {
    const int64_t rest = truncated_remainder(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

ON_FLOATS(equal, a == b)
ON_FLOATS(less, a < b)
ON_FLOATS(less_or_equal, a <= b)
ON_FLOATS(greater, a > b)
ON_FLOATS(greater_or_equal, a >= b)
ON_FLOATS(is_nan, a != a)
ON_FLOATS(where, a != 0 ? b : c)

ON_INTS(equal, a == b)
ON_INTS(less, a < b)
ON_INTS(less_or_equal, a <= b)
ON_INTS(greater, a > b)
ON_INTS(greater_or_equal, a >= b)
ON_INTS(where, a ? b : c)
ON_INTS(and, a &b)
ON_INTS(or, a | b)
ON_INTS(xor, a ^ b)
ON_INTS(not, !a)
ON_INTS(invert, ~a)
ON_INTS(add, WRAPPED(a, +, b))
ON_INTS(sub, WRAPPED(a, -, b))
ON_INTS(mul, WRAPPED(a, *, b))
ON_INTS(div, b == 0 ? 0 : b == -1 ? WRAPPED(0, -, a) : a / b)
ON_INTS(mod, floored_remainder(a, b))
ON_INTS(fmod, truncated_remainder(a, b))
ON_INTS(neg, WRAPPED(0, -, a))
ON_INTS(abs, a < 0 ? WRAPPED(0, -, a) : a)
ON_INTS(sign, (a > 0) - (a < 0))
ON_INTS(relu, a > 0 ? a : 0)
ON_INTS(min, a < b ? a : b)
ON_INTS(max, a > b ? a : b)
ON_INTS(clip, (a > b ? a : b) < c ? (a > b ? a : b) : c)

static void load(const typed_view *x, const void *from, bool as_floats, strip *to, size_t count) {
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
    const size_t across = ceil_div(p->cols, STRIP);
    strip inputs[3], result;
    for (size_t item = begin; item < end; item++) {
        const size_t row = item / across, col = item % across * STRIP, count = min_size(STRIP, p->cols - col);
        for (size_t i = 0; i < p->input_count; i++) {
            const typed_view *x = &p->inputs[i];
            load(x, view_at(run, &x->place, row, col, x->item_bytes), p->in_floats, &inputs[i], count);
        }
        if (p->function) ((strip_function)p->function)(inputs, &result, count);
        const strip *done = p->function ? &result : inputs;
        void *y = view_at(run, &p->y.place, row, col, p->y.item_bytes);
        if (p->in_floats)
            store_floats(p->y.type, done->floats, y, count);
        else
            store_ints(p->y.type, done->ints, y, count);
    }
}

KERNEL(range, range_params) {
    int64_t numbers[STRIP];
    for (size_t first = begin * STRIP; first < end * STRIP; first += STRIP) {
        const size_t count = min_size(STRIP, p->count - first);
        for (size_t i = 0; i < count; i++) numbers[i] = WRAPPED(p->start, +, WRAPPED(first + i, *, p->delta));
        store_ints(p->type, numbers, (char *)address_of(run, p->y) + first * p->item_bytes, count);
    }
}

EXPORT_CONSTANT(typed_strip, STRIP);
