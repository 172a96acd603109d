/* Bilinear demosaicing. The outermost pixels copy their inner neighbours. Grid: width, height.
 * In each 2x2 pixels, the result's first channel is measured at `first_row` and `first_column`. */
#include "common.h"

kernel void demosaic(INPUT(uchar, x), int stride, TENSOR(uchar, y), int height, int width, int first_row,
                     int first_column) {
    const int column = get_global_id(0), row = get_global_id(1);
    if (column >= width) return;
    const int j = clamp(row, 1, height - 2), i = clamp(column, 1, width - 2);
    x += x_first + j * stride + i;
    const int across = x[-1] + x[1], down = x[-stride] + x[stride];
    const int corners = x[-stride - 1] + x[-stride + 1] + x[stride - 1] + x[stride + 1];
    const bool has_first = j % 2 == first_row, is_green = has_first != (i % 2 == first_column);
    /* The row's own colour, green, and the colour of the rows above and below. */
    const int3 levels = is_green ? (int3)(across + 1 >> 1, *x, down + 1 >> 1)
                                 : (int3)(*x, across + down + 2 >> 2, corners + 2 >> 2);
    vstore3(convert_uchar3(has_first ? levels : levels.zyx), row * width + column, y + y_first);
}
