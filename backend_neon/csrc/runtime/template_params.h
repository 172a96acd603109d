/* Templates: a tape gives the numbers for a set of shapes, and an image gives the structs that hold them. */
#pragma once
#include "runtime/api_params.h"

typedef enum { PATCH_INT8, PATCH_INT16, PATCH_INT32, PATCH_INT64, PATCH_FLOAT32, PATCH_FLOAT64 } patch_kind;

/* The field at `offset` gets number `source`. Guards on the tape ensure that it fits. */
typedef struct {
    uint32_t offset, source, kind;
} patch;

/* Structs end to end. The fields at `pointers` hold offsets from the start, in place of addresses. */
typedef struct {
    const char *contents;
    const uint32_t *pointers;
    const patch *patches;
    size_t size_bytes, pointer_count, patch_count;
} struct_image;

/* What `function` gives for the first struct of `image`, patched with `numbers`. */
size_t lw_call_size(size_function function, const struct_image *image, const int64_t *numbers);

typedef enum {
    TAPE_CONSTANT,
    TAPE_CALL,
    TAPE_COPY,
    TAPE_ADD,
    TAPE_SUB,
    TAPE_MUL,
    TAPE_DIV, /* These two round down, as Python does. */
    TAPE_MOD,
    TAPE_MIN,
    TAPE_MAX,
    TAPE_EQ, /* The rest are guards. */
    TAPE_NE,
    TAPE_LT,
    TAPE_LE,
} tape_operation;

/* Each gives the next register, from registers `a` and `b`. */
typedef struct {
    uint32_t operation, a, b;
    int64_t immediate; /* A constant, or the index of a call. */
} instruction;

typedef struct {
    size_function function;
    const struct_image *image;
    const uint32_t *operands; /* The registers that hold the image's numbers. */
    size_t operand_count;
} size_call;

typedef struct {
    const instruction *code;
    const size_call *calls;
    size_t input_count, instruction_count;
} tape;

/* Fills a register for each input and each instruction. False if a guard fails or a result overflows. */
bool lw_replay(const tape *recorded, const int64_t *inputs, int64_t *registers);

/* How much scratch each thread of a step needs, if any, and how much the plan has for all of them. */
typedef struct {
    size_function thread_bytes;
    size_t size_bytes;
} scratch_room;

typedef struct {
    program program;
    const scratch_room *rooms; /* One for each step. */
} task;

/* Sets each step's `scratch_bytes`. Returns the index of a step that lacks room, or else the number of steps.
 */
size_t lw_size_scratch(task *linked);

/* Unpacks the image of a task into `copy`, which has its size, and returns `lw_size_scratch` of that. */
size_t lw_unpack_task(const struct_image *image, const int64_t *registers, task *copy);
