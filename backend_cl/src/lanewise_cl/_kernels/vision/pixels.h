/* For kernels with a work-item for each pixel of the result. X and Y are how the image and the result are
 * stored, and IS_FLOAT says whether the result is float32. */
#include "common.h"
#include "vision/borders.h"

#pragma OPENCL FP_CONTRACT OFF /* So that floats round to the same whole numbers as on the CPU. */

/* Returns from a work-item past the row's end. Otherwise `y` becomes its pixel. */
#define BEGIN_PIXEL()                                                                                        \
    const int column = get_global_id(0), row = get_global_id(1);                                             \
    if (column >= width) return;                                                                             \
    x += x_first, y += y_first + (row * width + column) * in.channels

#define EACH_CHANNEL(channel)                                                                                \
    UNROLLED_FOR(channel, 4)                                                                                 \
        if (channel < in.channels)
#define AT(j, i) load(X, x + (j)*in.stride + (i)*in.channels + channel)

/* For uint16 and float32. */
INLINE Y rounded(float level) { return IS_FLOAT ? level : fmin(level + 0.5f, (float)USHRT_MAX); }
