/* The stage that does float arithmetic on images. A whole expression runs on one chunk of a row at a time, so
 * its floats stay in the level 1 cache. It steps by one element. */
#include "kernels/elementwise/chain.h"
#include "kernels/elementwise/convert.h"
#include "kernels/vision/expression_params.h"
#include "kernels/vision/stage.h"
#include "vec/byte_floats.h"

enum { CHUNK = 1024 };

/* to = from * alpha + beta, or with a `total`, to = total + from * alpha + beta. */
INLINE void weigh_bytes(const float *total, const uint8_t *from, expression_step step, float *to,
                        size_t count) {
    size_t x = 0;
    for (; x + PIXELS <= count; x += PIXELS)
        UNROLLED_FOR(q, 4) {
            const size_t at = x + q * QUARTER;
            const floats product = floats_load_bytes(from + at) * step.alpha;
            vu8_store(to + at, (vu8)((total ? (floats)vu8_load(total + at) + product : product) + step.beta));
        }
    for (; x < count; x++)
        to[x] = (total ? total[x] + from[x] * step.alpha : from[x] * step.alpha) + step.beta;
}

/* As `truncated_for_byte` does. */
static void store_bytes(const float *from, uint8_t *to, size_t count) {
    size_t x = 0;
    for (; x + PIXELS <= count; x += PIXELS) {
        sum32 levels;
        UNROLLED_FOR(q, 4) {
            const vi32 bits = (vi32)vu8_load(from + x + q * QUARTER);
            const vi32 fits = ((bits & INT32_MAX) - (int32_t)bits_of(0x1p31f)) >> 31;
            levels.quarter[q] = __builtin_convertvector((floats)(bits & fits), vi32) & 255;
        }
        vu8_store(to + x, vu8_from_quarters(levels));
    }
    store_floats(ITEM_UINT8, from + x, to + x, count - x);
}

/* A step that takes an input. Returns its floats, which are in `room` unless they were floats already. */
static const float *load(const expression_step *step, const float *total, item_type type, const void *from,
                         float *room, size_t count) {
    if (type == ITEM_FLOAT32) return from;
    if (type != ITEM_UINT8)
        load_floats(type, from, room, count);
    else if (total)
        weigh_bytes(total, from, *step, room, count);
    else
        weigh_bytes(NULL, from, *step, room, count);
    return room;
}

static void store(item_type type, const float *from, void *to, size_t count) {
    if (type == ITEM_FLOAT32) {
        memcpy(to, from, count * sizeof *from);
    } else if (type == ITEM_UINT8) {
        store_bytes(from, to, count);
    } else {
        int64_t wide[CHUNK];
        load_ints(ITEM_FLOAT32, from, wide, count);
        store_ints(type, wide, to, count);
    }
}

static void evaluate(const expression_params *p, const image_tile *t, size_t y, size_t x, size_t count) {
    _Alignas(64) float room[MAX_STAGE_INPUTS][CHUNK];
    const float *stack[MAX_STAGE_INPUTS] = {NULL};
    void *out = (uint8_t *)out_row(*t, y) + x * p->output.item_bytes;
    size_t depth = 0, input = 0;
    for (const expression_step *step = p->steps; step < p->steps + p->step_count; step++) {
        if (!step->function) {
            const expression_operand operand = p->inputs[input];
            const void *from = (const uint8_t *)in_row(*t, input++, y) + x * operand.item_bytes;
            const float *total = step->is_binary ? stack[--depth] : NULL;
            stack[depth] = load(step, total, operand.type, from, room[depth], count);
            depth++;
            continue;
        }
        const bool writes_output = step == p->steps + p->step_count - 1 && p->output.type == ITEM_FLOAT32;
        const float *z = step->is_binary ? stack[--depth] : &step->alpha;
        const formula_block block = {
            .x = stack[depth - 1],
            .z = z,
            .y = writes_output ? out : room[depth - 1],
            .z_has_cols = step->is_binary,
            .rows = 1,
            .cols = count,
            .alpha = step->alpha,
            .beta = step->beta,
        };
        ((formula)step->function)(&block);
        stack[depth - 1] = block.y;
    }
    if (stack[0] != out) store(p->output.type, stack[0], out, count);
}

STAGE(expression, expression_params) {
    for (size_t y = 0; y < t.rows; y++)
        for (size_t x = 0; x < t.columns; x += CHUNK) evaluate(p, &t, y, x, min_size(CHUNK, t.columns - x));
}
