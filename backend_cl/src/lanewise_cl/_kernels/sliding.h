/* A window that slides over channels-last images. sliding.py fills these structs. */

typedef struct {
    int y, x;
} Pair;

typedef struct {
    Pair input, output, taps, stride, dilation, pad;
} Sliding;

INLINE bool is_inside(Pair size, int y, int x) { return (uint)y < (uint)size.y && (uint)x < (uint)size.x; }
