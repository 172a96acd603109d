/* What the reductions of an image share. */
#pragma once
#include "kernels/vision/stage.h"
#include "kernels/vision/statistics_params.h"

/* For each type that has statistics: its tag, and itself. */
#define EACH_NUMBER_TYPE(DO)                                                                                 \
    DO(ITEM_UINT8, uint8_t)                                                                                  \
    DO(ITEM_UINT16, uint16_t)                                                                                \
    DO(ITEM_INT16, int16_t)                                                                                  \
    DO(ITEM_INT32, int32_t)                                                                                  \
    DO(ITEM_FLOAT32, float)

/* A band with no gaps between its rows, as one long row. That has only one tail, and one sum across lanes. */
INLINE image_tile in_fewest_rows(const statistics_params *p, image_tile t) {
    if (t.in_stride_bytes[0] == t.columns * p->channels * p->item_bytes) t.columns *= t.rows, t.rows = 1;
    return t;
}
