/* Makes a task for new shapes from a template, without Python. */
#include "kernel.h"
#include "runtime/template_params.h"

#define WRITE_AS(type, field, number) memcpy(field, &(type){(type)(number)}, sizeof(type))

static void unpack(const struct_image *image, const int64_t *numbers, char *copy) {
    memcpy(copy, image->contents, image->size_bytes);
    for (size_t i = 0; i < image->pointer_count; i++) {
        uintptr_t offset;
        memcpy(&offset, copy + image->pointers[i], sizeof offset);
        WRITE_AS(uintptr_t, copy + image->pointers[i], copy + offset);
    }
    for (size_t i = 0; i < image->patch_count; i++) {
        const patch each = image->patches[i];
        const int64_t number = numbers[each.source];
        char *field = copy + each.offset;
        switch (each.kind) {
        case PATCH_INT8:
            WRITE_AS(uint8_t, field, number);
            break;
        case PATCH_INT16:
            WRITE_AS(uint16_t, field, number);
            break;
        case PATCH_INT32:
            WRITE_AS(uint32_t, field, number);
            break;
        case PATCH_INT64:
            WRITE_AS(int64_t, field, number);
            break;
        case PATCH_FLOAT32:
            WRITE_AS(float, field, number);
            break;
        case PATCH_FLOAT64:
            WRITE_AS(double, field, number);
            break;
        }
    }
}

size_t lw_call_size(size_function function, const struct_image *image, const int64_t *numbers) {
    max_align_t copy[ceil_div(image->size_bytes, sizeof(max_align_t))];
    unpack(image, numbers, (char *)copy);
    return function(copy);
}

static bool call(const size_call *called, const int64_t *registers, int64_t *result) {
    int64_t numbers[called->operand_count];
    for (size_t i = 0; i < called->operand_count; i++) numbers[i] = registers[called->operands[i]];
    return !__builtin_add_overflow(lw_call_size(called->function, called->image, numbers), 0, result);
}

static bool divide(int64_t a, int64_t b, int64_t *quotient, int64_t *remainder) {
    if (b == 0 || (b == -1 && a == INT64_MIN)) return false;
    const bool rounded_up = a % b && (a < 0) != (b < 0);
    *quotient = a / b - rounded_up;
    *remainder = a % b + (rounded_up ? b : 0);
    return true;
}

bool lw_replay(const tape *recorded, const int64_t *inputs, int64_t *registers) {
    memcpy(registers, inputs, recorded->input_count * sizeof *inputs);
    for (size_t i = 0; i < recorded->instruction_count; i++) {
        const instruction *next = &recorded->code[i];
        const int64_t a = registers[next->a], b = registers[next->b];
        int64_t result = 1, other;
        bool holds = true;
        switch (next->operation) {
        case TAPE_CONSTANT:
            result = next->immediate;
            break;
        case TAPE_CALL:
            holds = call(&recorded->calls[next->immediate], registers, &result);
            break;
        case TAPE_COPY:
            result = a;
            break;
        case TAPE_ADD:
            holds = !__builtin_add_overflow(a, b, &result);
            break;
        case TAPE_SUB:
            holds = !__builtin_sub_overflow(a, b, &result);
            break;
        case TAPE_MUL:
            holds = !__builtin_mul_overflow(a, b, &result);
            break;
        case TAPE_DIV:
            holds = divide(a, b, &result, &other);
            break;
        case TAPE_MOD:
            holds = divide(a, b, &other, &result);
            break;
        case TAPE_MIN:
            result = a < b ? a : b;
            break;
        case TAPE_MAX:
            result = a > b ? a : b;
            break;
        case TAPE_EQ:
            holds = a == b;
            break;
        case TAPE_NE:
            holds = a != b;
            break;
        case TAPE_LT:
            holds = a < b;
            break;
        case TAPE_LE:
            holds = a <= b;
            break;
        }
        if (!holds) return false;
        registers[recorded->input_count + i] = result;
    }
    return true;
}

size_t lw_size_scratch(task *linked) {
    for (size_t i = 0; i < linked->program.step_count; i++) {
        step *each = (step *)&linked->program.steps[i];
        const scratch_room room = linked->rooms[i];
        each->scratch_bytes = room.thread_bytes ? round_up(room.thread_bytes(each->params), 64) : 0;
        if (each->threads * each->scratch_bytes > room.size_bytes) return i;
    }
    return linked->program.step_count;
}

size_t lw_unpack_task(const struct_image *image, const int64_t *registers, task *copy) {
    unpack(image, registers, (char *)copy);
    return lw_size_scratch(copy);
}
