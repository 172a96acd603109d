/* What the two halves of the loop driver share: loop.c turns loops, and loop_stage.c runs one stage. */
#pragma once
#include "kernel.h"
#include "runtime/call.h"
#include "runtime/loop_params.h"

/* A template as it was last replayed. Most turns have the shapes of the one before, and so reuse it. */
typedef struct {
    int64_t *registers; /* They start with the numbers that it was replayed for. */
    task *unpacked;
    bool is_valid;
} replayed;

/* The state of one call of `lw_turn`. */
typedef struct {
    const loop_plan *plan;
    char *arena;
    size_t arena_bytes, spare_bytes;
    replayed *replays; /* For each template. */
    int64_t *numbers;
    allocation *memory; /* Holds `replays`, `numbers`, and what the replays point to. */
    int64_t start_ns;
    native_call *call;
} loop_driver;

/* Memory that joins the list `owner`, with `counted_bytes` taken from the budget. NULL if there is no room.
 */
void *loop_allocate(loop_driver *driver, allocation **owner, size_t size_bytes, size_t counted_bytes);

/* Frees a list, and gives its bytes back to the budget. */
void loop_release(loop_driver *driver, allocation *memory);

/* Puts all of one list in front of another. */
void loop_hand_over(allocation *memory, allocation **owner);

size_t element_count(const loop_value *value);

/* An element of a tensor of signed integers or bools. */
int64_t integer_at(const loop_value *value, size_t index);

/* Runs `stage` on the inputs in `values`, and appends its outputs there. Returns the template that served, or
 * NULL if none did, or there was a fault or no room. */
const stage_template *run_stage(loop_driver *driver, const loop_stage *stage, loop_value *values,
                                allocation **owner);
