/* Divides a filter's sums toward zero, as its `filter_finish` says. */
#pragma once
#include "kernels/vision/filter_params.h"
#include "kernels/vision/stage.h"

INLINE vu16 divide_16(vu16 sum, filter_finish finish) {
    if (finish.multiplier) sum = vu16_mul_high(sum, (vu16)vi16_splat((int)finish.multiplier));
    return sum >> (uint16_t)finish.shift;
}

INLINE vi32 divide_32(vi32 sum, filter_finish finish) {
    if (!finish.multiplier && !finish.is_signed) return sum >> finish.shift;
    const vi32 sign = sum >> 31;
    vu32 size = (vu32)((sum ^ sign) - sign);
    if (finish.multiplier) size = vu32_mul_high(size, (vu32){0} + finish.multiplier);
    return ((vi32)(size >> finish.shift) ^ sign) - sign;
}
