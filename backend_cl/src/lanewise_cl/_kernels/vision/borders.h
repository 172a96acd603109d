/* What lies beyond an image's edge. The order matches _BORDERS in geometry.py. */

enum { REPLICATE, REFLECT, CONSTANT };

typedef struct {
    int height, width, channels, stride;
    int border, border_value;
} Image;

/* The pixel that `position` stands for along an axis of `size`, or -1 for the constant. */
INLINE int repeated(long position, int size, int border) {
    if (position >= 0 && position < size) return position;
    if (border == CONSTANT) return -1;
    if (border == REPLICATE || size == 1) return position < 0 ? 0 : size - 1;
    return size - 1 - abs((long)(abs(position) % (2L * size - 2)) - (size - 1));
}
