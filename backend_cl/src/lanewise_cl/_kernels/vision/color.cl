/* Reads a pixel's components, converts them, and writes those that the target keeps there.
 * Grid: width, height. */
#include "common.h"

enum { COPY, DECODE, ENCODE };

typedef struct {
    int offset, stride, step, y_shift, x_shift;
} Component;

typedef struct {
    int count;
    Component components[4];
} Format;

INLINE int place(const Component c, int row, int column) {
    return c.offset + (row >> c.y_shift) * c.stride + (column >> c.x_shift) * c.step;
}

INLINE int3 read_pixel(global const uchar *a, global const uchar *b, global const uchar *c, const Format format,
                       int row, int column) {
    return (int3)(a[place(format.components[0], row, column)], b[place(format.components[1], row, column)],
                  c[place(format.components[2], row, column)]);
}

INLINE int term(int chroma, int weight) { return (chroma - 128) * weight + 64 >> 7; }

/* `numbers` is the operator's `decoding`. */
INLINE int3 decoded(int3 yuv, global const int *numbers) {
    const int luma = max(yuv.x - numbers[0], 0) * numbers[1] + 128 >> 8;
    const int green = term(yuv.y, numbers[3]) + term(yuv.z, numbers[4]);
    return luma + (int3)(term(yuv.z, numbers[2]), green, term(yuv.y, numbers[5])) + 32 >> 6;
}

/* `row` is one of the operator's `encoding`. */
INLINE int weighted(int3 rgb, int4 row) { return rgb.x * row.x + rgb.y * row.y + rgb.z * row.z + row.w; }

kernel void color(INPUT(uchar, a), INPUT(uchar, b), INPUT(uchar, c), const Format source, TENSOR(uchar, y),
                  const Format target, int width, int conversion, global const int *numbers) {
    const int column = get_global_id(0), row = get_global_id(1);
    if (column >= width) return;
    a += a_first, b += b_first, c += c_first;
    const int3 pixel = read_pixel(a, b, c, source, row, column);
    const int alpha = source.count == 4 ? a[place(source.components[3], row, column)] : 255;
    int levels[4];
    vstore4((int4)(conversion == DECODE ? decoded(pixel, numbers) : pixel, alpha), 0, levels);

    for (int index = 0; index < target.count; index++) {
        const Component to = target.components[index];
        if (row & to.y_shift || column & to.x_shift) continue;
        int level = levels[index];
        if (conversion == ENCODE) {
            const int4 weights = vload4(index, numbers);
            const bool of_pair = to.x_shift && !to.y_shift;
            const int3 other = of_pair ? read_pixel(a, b, c, source, row, column + 1) : pixel;
            level = weighted(pixel, weights) + weighted(other, weights) >> 16;
        }
        y[y_first + place(to, row, column)] = convert_uchar_sat(level);
    }
}
