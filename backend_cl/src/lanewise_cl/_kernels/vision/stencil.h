/* One step of a stencil's window: four consecutive elements of a row. Grid: steps along x, rows. */
#include "common.h"
#include "vision/borders.h"

/* X is how the source is stored, and VALUE how it is read. They differ only for fp16. */
#define VALUE4 JOIN(VALUE, 4)

typedef struct {
    Image source;
    int height, width, top, left;           /* The stencil, and where it starts from the result's pixel. */
    int first_y, end_y, first_x, end_x;     /* The steps that read nothing outside the source. */
    int row_elements, writable, row_stride; /* Of the result. Its padding is writable too. */
    float border_value, border_weight; /* Their product is the constant border, which a float may not hold. */
} Stencil;

INLINE int step_x(void) { return get_global_id(0) * 4; }
INLINE int step_y(void) { return get_global_id(1); }

/* What this step's elements see at the stencil's row `j` and column `i`. */
INLINE VALUE4 taps(global const X *x, const Stencil s, int j, int i) {
    const Image in = s.source;
    const int y = step_y() + s.top + j;
    if (step_y() >= s.first_y && step_y() < s.end_y && step_x() >= s.first_x && step_x() < s.end_x)
        return LOAD4(0, x + y * in.stride + step_x() + (s.left + i) * in.channels);
    const int row = repeated(y, in.height, in.border);
    const VALUE outside = (VALUE)s.border_value * (VALUE)s.border_weight;
    VALUE lanes[4];
    for (int lane = 0; lane < 4; lane++) {
        const int element = step_x() + lane, channel = element % in.channels;
        const int column = repeated(element / in.channels + s.left + i, in.width, in.border);
        lanes[lane] =
            row < 0 || column < 0 ? outside : load(X, x + row * in.stride + column * in.channels + channel);
    }
    return vload4(0, lanes);
}

INLINE void store_step(global Y *y, const Stencil s, JOIN(Y, 4) result) {
    y += step_y() * s.row_stride + step_x();
    if (step_x() + 4 <= s.writable) {
        vstore4(result, 0, y);
        return;
    }
    Y lanes[4];
    vstore4(result, 0, lanes);
    for (int lane = 0; step_x() + lane < s.row_elements; lane++) y[lane] = lanes[lane];
}

#define EACH_TAP(j, i)                                                                                       \
    for (int j = 0; j < s.height; j++)                                                                       \
        for (int i = 0; i < s.width; i++)
