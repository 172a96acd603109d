/* Pointwise operators and strided copies, all of whose work is in the epilogue.
 * Grid: rows * cols / LANES. The output may be an input. */
#include "common.h"
#include "epilogue.h"

kernel void elementwise(uint count, uint cols, FINISH_PARAMETERS) {
    const uint at = get_global_id(0) * LANES;
    if (at < count) FINISH(0, at / cols, at % cols);
}
