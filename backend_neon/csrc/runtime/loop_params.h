/* Loops whose bodies are templates. The structs mirror those of `lanewise.plugin.LoopPlan`. */
#pragma once
#include "runtime/template_params.h"

enum { MAX_LOOP_RANK = 8, NO_INDEX = -1 };

/* A dense tensor. */
typedef struct {
    char *data;
    size_t size_bytes, rank;
    int64_t shape[MAX_LOOP_RANK];
} loop_value;

typedef struct {
    size_t stage;
    bool has_counter;
    size_t carried, sliced, scanned;
} loop_body;

/* With neither a position nor a constant, the input is absent. */
typedef struct {
    ptrdiff_t position;
    const loop_value *constant;
} loop_input;

typedef struct {
    loop_body body;
    const loop_input *inputs; /* The trip count, the condition, and the body's values. */
} inner_loop;

typedef struct {
    size_t rank, item_bytes;
} stage_output;

typedef struct {
    size_t number; /* Among all the templates of the plan. */
    const tape *recorded;
    const struct_image *task; /* NULL if there is nothing to compute. */
    const size_t *slots;      /* The stage's slot for each of the task's own, from 1. */
    const stage_output *outputs;
    const inner_loop *loops;
    size_t output_count, loop_count, sizes_register;
    ptrdiff_t rest;
    const size_t *carried;
} stage_template;

typedef struct {
    const size_t *keyed;
    const stage_template *templates;
    size_t input_count, keyed_count, template_count;
} loop_stage;

typedef struct {
    loop_body body;
    const loop_stage *stages;
    size_t template_count;
    size_t max_values, max_numbers; /* The most that a stage holds, and that a tape takes. */
    int64_t max_inner_turns;
} loop_plan;

typedef struct allocation allocation;

typedef struct {
    int64_t turn, end;
    bool is_certain, goes_on;
    loop_value *values; /* The carried, the next slice of each sequence, and the captured. */
    loop_value *stacks; /* For each scanned value, the slices of this call's turns. */
    allocation *memory; /* Holds the carried values and the stacks, until `lw_release`. */
} loop_progress;

/* Runs whole turns, until the loop ends, a few milliseconds have passed, or a turn cannot be finished.
 * `stop` and the result are as for `lw_run`. */
bool lw_turn(const loop_plan *plan, loop_progress *progress, void *arena, size_t arena_bytes,
             size_t spare_bytes, const uint8_t *stop);

void lw_release(allocation *memory);
