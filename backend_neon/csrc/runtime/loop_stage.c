/* One stage of a loop's body: finds the template for its inputs, gives it outputs, and runs its task. */
#include "runtime/loop.h"
#include "runtime/run.h"

enum { END_OF_SHAPE = -1, WHOLE_NUMBERS = 1 };

size_t element_count(const loop_value *value) {
    size_t count = 1;
    for (size_t axis = 0; axis < value->rank; axis++) count *= (size_t)value->shape[axis];
    return count;
}

int64_t integer_at(const loop_value *value, size_t index) {
    switch (value->size_bytes / element_count(value)) {
    case 8:
        return ((const int64_t *)value->data)[index];
    case 4:
        return ((const int32_t *)value->data)[index];
    case 2:
        return ((const int16_t *)value->data)[index];
    default:
        return ((const int8_t *)value->data)[index];
    }
}

/* Writes what the stage's tapes take, and returns how many numbers that is. SIZE_MAX if none takes so many.
 */
static size_t list_numbers(loop_driver *driver, const loop_stage *stage, const loop_value *inputs) {
    int64_t *numbers = driver->numbers;
    size_t count = 0;
    for (const loop_value *input = inputs; input < inputs + stage->input_count; input++) {
        if (count + input->rank >= driver->plan->max_numbers) return SIZE_MAX;
        for (size_t axis = 0; axis < input->rank; axis++) numbers[count++] = input->shape[axis];
        numbers[count++] = END_OF_SHAPE;
    }
    for (size_t k = 0; k < stage->keyed_count; k++) {
        const loop_value *input = &inputs[stage->keyed[k]];
        const size_t elements = element_count(input);
        if (count + elements >= driver->plan->max_numbers) return SIZE_MAX;
        numbers[count++] = WHOLE_NUMBERS;
        for (size_t i = 0; i < elements; i++) numbers[count++] = integer_at(input, i);
    }
    return count;
}

static bool replay(loop_driver *driver, const stage_template *template) {
    replayed *state = &driver->replays[template->number];
    const tape *recorded = template->recorded;
    if (!state->registers) {
        const size_t bytes =
            round_up((recorded->input_count + recorded->instruction_count) * sizeof(int64_t), 64);
        char *room = loop_allocate(driver, &driver->memory,
                                   bytes + (template->task ? template->task->size_bytes : 0), 0);
        if (!room) return false;
        state->registers = (int64_t *)room, state->unpacked = (task *)(room + bytes);
    }
    state->is_valid = lw_replay(recorded, driver->numbers, state->registers);
    if (state->is_valid && template->task) {
        const size_t sized_steps = lw_unpack_task(template->task, state->registers, state->unpacked);
        state->is_valid = sized_steps == state->unpacked->program.step_count;
    }
    return state->is_valid;
}

static const stage_template *find_template(loop_driver *driver, const loop_stage *stage, size_t count) {
    const stage_template *end = stage->templates + stage->template_count;
    for (const stage_template *each = stage->templates; each < end; each++) {
        const replayed *last = &driver->replays[each->number];
        if (last->is_valid && each->recorded->input_count == count &&
            !memcmp(last->registers, driver->numbers, count * sizeof(int64_t)))
            return each;
    }
    for (const stage_template *each = stage->templates; each < end; each++)
        if (each->recorded->input_count == count && replay(driver, each)) return each;
    return NULL;
}

static bool make_outputs(loop_driver *driver, const stage_template *template, loop_value *outputs,
                         allocation **owner) {
    const int64_t *sizes = driver->replays[template->number].registers + template->sizes_register;
    size_t total_bytes = 0;
    for (size_t i = 0; i < template->output_count; i++) {
        loop_value *output = &outputs[i];
        output->rank = template->outputs[i].rank;
        for (size_t axis = 0; axis < output->rank; axis++) output->shape[axis] = *sizes++;
        output->size_bytes = element_count(output) * template->outputs[i].item_bytes;
        total_bytes += round_up(output->size_bytes, 64);
    }
    const size_t arena_bytes = (size_t)*sizes;
    if (arena_bytes > driver->arena_bytes) return false;
    char *room = loop_allocate(driver, owner, total_bytes, total_bytes + arena_bytes);
    for (size_t i = 0; room && i < template->output_count; i++) {
        outputs[i].data = room;
        room += round_up(outputs[i].size_bytes, 64);
    }
    return room;
}

const stage_template *run_stage(loop_driver *driver, const loop_stage *stage, loop_value *values,
                                allocation **owner) {
    const stage_template *template = find_template(driver, stage, list_numbers(driver, stage, values));
    if (!template || !make_outputs(driver, template, values + stage->input_count, owner)) return NULL;
    if (!template->task) return template;

    const replayed *state = &driver->replays[template->number];
    const program *steps = &state->unpacked->program;
    const size_t arena_slot = stage->input_count + template->output_count;
    void *bases[steps->slot_count];
    bases[0] = NULL;
    for (size_t i = 1; i < steps->slot_count; i++) {
        const size_t slot = template->slots[i - 1];
        bases[i] = slot < arena_slot    ? values[slot].data
                   : slot == arena_slot ? driver->arena
                                        : (char *)state->registers;
    }
    return run_steps(driver->call, steps, bases) ? template : NULL;
}
