/* What Python calls. CFFI reads every header called *_params.h, so they hold only plain declarations. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Where a tensor starts. Slot 0 has base 0, so it holds constants' addresses and a zeroed operand is NULL. */
typedef struct {
    ptrdiff_t slot; /* Negative ones are for the lines between the stages of `strips`. */
    size_t offset_bytes;
} operand;

/* The first bad index that a run found in its data. */
typedef struct {
    size_t step;
    int64_t index, limit;
} fault;

typedef struct context context;

/* Does items [begin, end) of a step's work. How the work is split must not change the result. */
typedef void (*kernel_function)(const context *run, const void *params, size_t begin, size_t end);

typedef size_t (*size_function)(const void *params); /* See EXPORT_SIZE. */

typedef struct {
    kernel_function function;
    const void *params;
    size_t count;   /* Items of work. */
    size_t grain;   /* Threads take them in multiples of this many. */
    size_t threads; /* The most that may share them. */
    int64_t cycles; /* A rough cost of them all on one core. */
    operand scratch;
    size_t scratch_bytes; /* For each thread. */
} step;

typedef struct placement placement; /* See cores_params.h. */

typedef struct {
    const step *steps;
    size_t step_count, slot_count;
    const placement *placement;
} program;

/* The address of an exported kernel or constant, or NULL. */
void *lw_symbol(const char *name);

/* The size of one core's level 2 cache, or 0 if it is not known. */
size_t lw_level2_bytes(void);
