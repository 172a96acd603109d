/* The stage that does float arithmetic on images. A whole expression runs on one chunk of a row at a time, so
 * its floats stay in the level 1 cache. It steps by one element. */
#include "kernels/elementwise/chain.h"
#include "kernels/elementwise/convert.h"
#include "kernels/vision/expression_params.h"
#include "kernels/vision/stage.h"

enum { CHUNK = 1024 };

static void store(item_type type, const float *from, void *to, size_t count) {
    if (type == ITEM_FLOAT32 || type == ITEM_UINT8) {
        store_floats(type, from, to, count);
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
            if (operand.type != ITEM_FLOAT32) load_floats(operand.type, from, room[depth], count);
            stack[depth] = operand.type == ITEM_FLOAT32 ? from : room[depth];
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
