#pragma once
#include "kernels/conv/conv_params.h"

/* A step whose item of work is a line of output, and which reads the lines that `down` says. */
typedef struct {
    kernel_function function;
    const void *params;
    window_axis down;
    size_t line_bytes, buffer_offset_bytes; /* Of its output, in the thread's scratch. Not for the last. */
} strip_stage;

/* Stages that each read the one before. Stage k writes to the operand in slot -1 - k, of which only a few
 * lines exist at a time. An item of work is a line of the last stage. */
typedef struct {
    const strip_stage *stages;
    size_t stage_count, strip_lines;
    size_t stage_scratch_offset_bytes;
} strips_params;

#define MOST_STRIP_STAGES 8
