/* Runs a loop without Python. A turn writes only to memory of its own, so one that cannot be finished is
 * simply dropped. Python then runs it, and plans what is missing or raises the error. */
#include "runtime/loop.h"

/* Calls are kept short, which bounds the stacks that they hold, and ends even turns that have no step to stop
 * at. Cutting an inner loop short wastes the outer turn, so that waits longer. */
enum { CALL_NS = 20000000, INNER_CALL_NS = 100000000 };
enum { FIRST_STACK_BYTES = 16 << 10 };

static bool turn_loop(loop_driver *driver, const loop_body *body, loop_progress *progress,
                      int64_t allowed_ns);

static const loop_value *input_of(const inner_loop *loop, size_t index, const loop_value *values) {
    const loop_input input = loop->inputs[index];
    return input.position == NO_INDEX ? input.constant : &values[input.position];
}

/* Runs all of a loop on a stage's `values`, and puts its carried values and then its stacks in `results`. */
static bool run_inner_loop(loop_driver *driver, const inner_loop *loop, const loop_value *values,
                           loop_value *results, allocation **owner) {
    const loop_body *body = &loop->body;
    const loop_value *trip_count = input_of(loop, 0, values), *condition = input_of(loop, 1, values);
    if ((trip_count && element_count(trip_count) != 1) || (condition && element_count(condition) != 1))
        return false;
    const int64_t count = trip_count ? integer_at(trip_count, 0) : INT64_MAX,
                  limit = driver->plan->max_inner_turns;
    const size_t value_count = driver->plan->stages[body->stage].input_count - 2;
    loop_progress progress = {
        .end = count < limit ? count : limit,
        .is_certain = trip_count && !condition,
        .goes_on = !condition || integer_at(condition, 0),
        .values = loop_allocate(driver, owner, value_count * sizeof(loop_value), 0),
        .stacks = results + body->carried,
    };
    if (!progress.values || (progress.is_certain && count > limit)) return false;
    for (size_t i = 0; i < value_count; i++) progress.values[i] = *input_of(loop, 2 + i, values);

    const bool has_ended = turn_loop(driver, body, &progress, INNER_CALL_NS);
    loop_hand_over(progress.memory, owner);
    memcpy(results, progress.values, body->carried * sizeof(loop_value));
    const bool is_cut_short = progress.goes_on && progress.turn < count;
    return has_ended && !is_cut_short &&
           (progress.turn || !body->scanned); /* Only a turn gives a slice's shape. */
}

/* The outputs of a body whose inputs are in `values`, or NULL. `spare` has as much room as `values`. */
static const loop_value *run_body(loop_driver *driver, const loop_body *body, loop_value *values,
                                  loop_value *spare, allocation **owner) {
    const loop_stage *stage = &driver->plan->stages[body->stage];
    for (;;) {
        const stage_template *template = run_stage(driver, stage, values, owner);
        if (!template) return NULL;
        if (template->rest == NO_INDEX) return values + stage->input_count;

        loop_value *results = values + stage->input_count + template->output_count;
        for (size_t i = 0; i < template->loop_count; i++) {
            const inner_loop *loop = &template->loops[i];
            if (!run_inner_loop(driver, loop, values, results, owner)) return NULL;
            results += loop->body.carried + loop->body.scanned;
        }
        stage = &driver->plan->stages[template->rest];
        for (size_t i = 0; i < stage->input_count; i++) spare[i] = values[template->carried[i]];
        loop_value *next = spare;
        spare = values, values = next;
    }
}

/* Moves the stacks, which hold `done` slices each, to where there is room for more. Returns for how many in
 * all, or 0. */
static size_t grow_stacks(loop_driver *driver, size_t count, loop_progress *progress,
                          const loop_value *slices, size_t done) {
    size_t turn_bytes = 1;
    for (size_t i = 0; i < count; i++) turn_bytes += slices[i].size_bytes;
    size_t capacity = done + (size_t)(progress->end - progress->turn);
    if (!progress->is_certain) capacity = min_size(capacity, 2 * done + 1 + FIRST_STACK_BYTES / turn_bytes);
    if (capacity > driver->spare_bytes / turn_bytes) return 0;
    for (size_t i = 0; i < count; i++) {
        loop_value *stack = &progress->stacks[i];
        const size_t size_bytes = capacity * slices[i].size_bytes;
        char *room = loop_allocate(driver, &progress->memory, size_bytes, size_bytes);
        if (!room) return 0;
        stack->data = done ? memcpy(room, stack->data, stack->size_bytes) : room;
    }
    return capacity;
}

/* Whether each slice has the shape of those before it, and its stack a rank that we can hold. */
static bool slices_fit(const loop_value *stacks, const loop_value *slices, size_t count, size_t done) {
    for (size_t i = 0; i < count; i++) {
        const size_t rank = slices[i].rank;
        if (rank == MAX_LOOP_RANK) return false;
        if (done && (stacks[i].rank != rank + 1 ||
                     memcmp(stacks[i].shape + 1, slices[i].shape, rank * sizeof(int64_t))))
            return false;
    }
    return true;
}

static void append_slice(loop_value *stack, const loop_value *slice, size_t done) {
    if (!done) {
        stack->rank = slice->rank + 1;
        memcpy(stack->shape + 1, slice->shape, slice->rank * sizeof(int64_t));
    }
    memcpy(stack->data + done * slice->size_bytes, slice->data, slice->size_bytes);
    stack->shape[0] = (int64_t)done + 1;
    stack->size_bytes = (done + 1) * slice->size_bytes;
}

/* False if it stopped before the loop's end. Either way, `progress` is as the last whole turn left it. */
static bool turn_loop(loop_driver *driver, const loop_body *body, loop_progress *progress,
                      int64_t allowed_ns) {
    const size_t max_values = driver->plan->max_values, counters = body->has_counter ? 2 : 0;
    const size_t value_count = driver->plan->stages[body->stage].input_count - counters;
    allocation *lists = NULL, *last_turn = NULL;
    loop_value *inputs = loop_allocate(driver, &lists, 2 * max_values * sizeof(loop_value), 0);
    if (!inputs) return false;
    bool flag = true;
    for (size_t done = 0, capacity = 0; progress->goes_on && progress->turn < progress->end; done++) {
        if (done && now_ns() - driver->start_ns > allowed_ns) break;
        if (body->has_counter) {
            inputs[0] = (loop_value){.data = (char *)&progress->turn, .size_bytes = sizeof progress->turn};
            inputs[1] = (loop_value){.data = (char *)&flag, .size_bytes = sizeof flag};
        }
        memcpy(inputs + counters, progress->values, value_count * sizeof(loop_value));

        allocation *this_turn = NULL;
        const loop_value *outputs = run_body(driver, body, inputs, inputs + max_values, &this_turn);
        const bool reads_condition = body->has_counter && !progress->is_certain;
        const loop_value *carried = outputs ? outputs + body->has_counter : NULL;
        const loop_value *slices = outputs ? carried + body->carried : NULL;
        bool is_whole = outputs && (!reads_condition || outputs[0].size_bytes == 1) &&
                        slices_fit(progress->stacks, slices, body->scanned, done);
        if (is_whole && body->scanned && done == capacity)
            is_whole = (capacity = grow_stacks(driver, body->scanned, progress, slices, done));
        if (!is_whole) {
            loop_release(driver, this_turn);
            break;
        }

        for (size_t i = 0; i < body->scanned; i++) append_slice(&progress->stacks[i], &slices[i], done);
        memcpy(progress->values, carried, body->carried * sizeof(loop_value));
        for (size_t i = body->carried; i < body->carried + body->sliced; i++)
            progress->values[i].data += progress->values[i].size_bytes;
        progress->goes_on = !reads_condition || *outputs[0].data;
        progress->turn++;
        loop_release(driver, last_turn);
        last_turn = this_turn;
    }
    loop_hand_over(last_turn, &progress->memory);
    loop_release(driver, lists);
    return !progress->goes_on || progress->turn >= progress->end;
}

bool lw_turn(const loop_plan *plan, loop_progress *progress, void *arena, size_t arena_bytes,
             size_t spare_bytes, const uint8_t *stop) {
    native_call call;
    call_begin(&call, stop);
    loop_driver driver = {.plan = plan,
                          .arena = arena,
                          .arena_bytes = arena_bytes,
                          .spare_bytes = spare_bytes,
                          .start_ns = now_ns(),
                          .call = &call};
    const size_t replay_bytes = plan->template_count * sizeof(replayed);
    driver.replays = loop_allocate(&driver, &driver.memory, replay_bytes, 0);
    driver.numbers = loop_allocate(&driver, &driver.memory, plan->max_numbers * sizeof(int64_t), 0);
    if (driver.replays && driver.numbers) {
        memset(driver.replays, 0, replay_bytes);
        turn_loop(&driver, &plan->body, progress, CALL_NS);
    }
    lw_release(driver.memory);
    return call_end(&call);
}
