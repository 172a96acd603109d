/* y[outer, pick, inner] = x[outer, indices[pick], inner]. A negative index counts from the end. Grid: count. */
#include "common.h"
#include "epilogue.h"

kernel void gather(INPUT(X, x), INPUT(INDEX, indices), uint count, uint picks, int length, uint inner, FAULT,
                   FINISH_PARAMETERS) {
    const uint at = get_global_id(0), slice = at / inner, outer = slice / picks;
    if (at >= count) return;
    const INDEX given = indices[indices_first + (slice - outer * picks)];
    const long index = given < 0 ? (long)given + length : given;
    ELEMENT element = 0;
    if (index < 0 || index >= length)
        REPORT_FAULT();
    else
        element = load(X, x + x_first + (outer * length + index) * inner + (at - slice * inner));
    FINISH(&element, at, 0);
}
