/* What the two transforms of F(4x4, 3x3) share. A transformed tensor is (36 points, tiles, channels).
 * A work-item takes one channel of one tile. Grid: tiles * channels. */
#include "common.h"
#include "sliding.h"

typedef struct {
    int image, y, x; /* Of the tile's first output. */
} Corner;

INLINE Corner corner_of(uint tile, const Pair tiles) {
    const uint line = tile / tiles.x, image = line / tiles.y;
    return (Corner){image, (line - image * tiles.y) * 4, (tile - line * tiles.x) * 4};
}
